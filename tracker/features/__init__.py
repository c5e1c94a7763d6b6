"""What is measured on each 10 ms frame."""
