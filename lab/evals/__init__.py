"""Shadow evals, counterfactual re-runs, and comparisons."""
