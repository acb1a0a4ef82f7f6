"""Training and labelling. Inference never imports this package."""
