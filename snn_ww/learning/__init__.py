"""How each kind of layer learns, from a whole set or from a stream. Labels never come here."""
