"""PrefEval: does a reply follow a preference that the user gave long before?"""
