"""Speakers and their enrolment audio."""
