"""Enrolment, decisions and turns: synchronous, with no socket, clock or database inside."""
