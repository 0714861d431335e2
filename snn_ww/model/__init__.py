"""What the estimators do. Nothing here imports scikit-learn, which takes most of a second."""
