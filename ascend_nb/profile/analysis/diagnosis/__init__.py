"""Rules, and the findings and explanations that they give."""
