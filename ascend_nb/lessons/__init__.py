"""The course: exercises that check themselves, and the notebooks that use them."""
