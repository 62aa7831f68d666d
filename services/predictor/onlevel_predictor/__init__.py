"""The predictor service: how much each continuation would harm a learner."""
