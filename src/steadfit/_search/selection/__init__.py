"""Choosing among the candidates, and assessing the best formula of each size."""
