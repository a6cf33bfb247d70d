"""Homework: one generated problem set for each student, and the grading of answer files."""
