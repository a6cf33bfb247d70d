"""Grading of students' answers."""
