"""Models as inline SVG: boxes that fit their text, laid out in layers, and lines around them."""
