"""AlpsBench (arXiv 2603.26680): real conversations from WildChat with verified memories."""
