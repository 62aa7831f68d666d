"""The predictor service: scores how much harder each candidate token makes a reply."""
