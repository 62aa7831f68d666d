"""The scale of Predict's scores, which the predictor and the orchestrator must agree on."""

HARD_WORD = -0.7
"""The score of one missed word. At λ = 0.8, it takes 2.8 from the LLM's logit."""
FLOOR = -2.5
"""The lowest score. It is finite, so that some candidate is always possible."""
