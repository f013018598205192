"""Training: recipes, samples, objectives and the loop."""
