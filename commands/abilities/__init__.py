"""How freely agents act: levels, and the cards that ask a person."""
