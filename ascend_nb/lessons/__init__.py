"""The course: exercises that check themselves, the notebooks that use them, and grading."""

from ascend_nb.lessons._course import Course
from ascend_nb.lessons._exercise import Exercise, Score
from ascend_nb.lessons._grade import grade

__all__ = ["Course", "Exercise", "Score", "grade"]
