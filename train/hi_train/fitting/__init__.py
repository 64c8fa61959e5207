"""What every recipe does with TensorFlow: seeded training, and conversion to int8."""
