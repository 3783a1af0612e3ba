"""What the checks of whole programs share: the code that they run, terms for its values, and facts about those."""
