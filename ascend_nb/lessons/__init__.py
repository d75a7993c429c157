"""The course: exercises that check themselves, the notebooks that use them, and grading."""

from ascend_nb.lessons.course import Course
from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.lessons.grading import grade

__all__ = ["Course", "Exercise", "Score", "grade"]
