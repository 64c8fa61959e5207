"""Files for other programs: trends, training data and the contract's schemas."""
