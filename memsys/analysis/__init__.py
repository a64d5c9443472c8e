"""From samples to findings: means, paired differences, diagnoses and verdicts. No model is needed."""
