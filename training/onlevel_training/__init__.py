"""Trains ModernBERT predictors."""
