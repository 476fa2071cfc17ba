"""The controls above the playground's picture: the steps' cards, the menus and the traps."""
