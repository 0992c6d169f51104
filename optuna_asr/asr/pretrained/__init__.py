"""Fine-tuning downloaded models, and recognising speech with them."""
