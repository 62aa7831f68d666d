"""The scale of Predict's scores, which the predictor and the orchestrator must agree on."""

HARD_WORD = -0.7
"""The score of one word that the learner does not know.

Fusion multiplies scores by λ / (1 - λ), so at λ = 0.8 such a word lowers a token's logit by 2.8.
"""
FLOOR = -2.5
"""The lowest score. It is finite so that the predictor can never rule out every candidate token."""
