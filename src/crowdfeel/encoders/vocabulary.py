"""The phrases in which reasons are given. They are model-written.

None names a person's sex, race, faith or health, or passes a verdict such as "beautiful", which
would only repeat the answer. After a change, run ``scripts/embed_vocabulary.py``.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from crowdfeel.arrays import Floats
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import hash_of

VECTORS_FILE = Path(__file__).with_name("vocabulary.safetensors")

_BY_TOPIC = {
    "people": """a baby, a child, children playing, a young adult, an old person, a couple,
        a family, a group of friends, a crowd, a person alone, a hug, a kiss, a wedding, a party,
        a funeral, a protest, a fight, soldiers, police, an athlete, dancing, a musician,
        people at work, someone sleeping, someone praying, someone smoking, hands, an eye,
        bare skin, a costume, a mask, a doctor""",
    "faces": """a broad smile, a slight smile, laughter, a neutral expression, a frown,
        a stern look, a scream, tears, a downcast look, wide open eyes, closed eyes, an open mouth,
        raised eyebrows, a wrinkled nose, bared teeth, a hand over the face,
        glasses, sunglasses, a beard, stubble, long hair, short hair, curly hair, grey hair,
        blond hair, dark hair, a bald head, make-up, wrinkles, a round face, a hat, a suit and tie,
        casual clothes, jewellery, a tattoo""",
    "animals": """a dog, a puppy, a snarling dog, a cat, a kitten, a horse, farm animals, a bird,
        a fish, a shark, a snake, a lizard or frog, a spider, an insect, a cockroach, a butterfly,
        worms, a rat, a bear, a lion or tiger, a wolf, a small furry animal,
        wild animals, a dead animal, a caged animal""",
    "nature": """flowers, a tree, bare trees, a forest, green leaves, autumn leaves, grass, a field,
        a garden, mountains, a cliff, rocks, a desert, a beach, the sea, waves, a lake, a river,
        a waterfall, an underwater scene, snow and ice, a sunset, a blue sky, clouds, a storm,
        lightning, rain, fog, a rainbow, a starry sky, the moon, outer space, a volcano, a cave,
        mud, dry cracked ground""",
    "places": """a city skyline, a street, a road, a bridge, a house, a modern building,
        an old building, a church or temple, a castle, ruins, an abandoned place, a graveyard,
        a factory, a living room, a bedroom, a kitchen, a bathroom, an office, a shop, a restaurant,
        a hospital, a prison, a stadium, a concert, a fairground, a swimming pool, a corridor,
        a wall, a fence, a window, a floor, a pavement""",
    "things": """a meal, fruit, vegetables, meat, a cake or sweets, fast food, a drink, alcohol,
        rotten food, a car, a car crash, a motorbike or bicycle, a train, an aeroplane, a boat,
        a phone or computer, machinery, tools, furniture, books, paper, money, toys, a doll,
        balloons, a gift, candles, fireworks, festive decorations, a flag, a sign, a statue,
        clothes or shoes, a bottle or package, household objects, a ball game, an extreme sport,
        a gun, a knife, blood, a wound, surgery, a needle or pills, a skull or bones, a monster,
        fire, smoke, an explosion, a flood, rubble, war, rubbish, dirt and stains, excrement,
        rust, graffiti, a heart shape""",
    "colour": """red, orange, yellow, green, blue, turquoise, purple, pink, brown, beige, grey,
        black, white, gold, black and white, sepia tones, vivid colours, muted colours,
        pastel colours, neon colours, warm colours, cool colours, earthy colours, many colours,
        clashing colours, a single colour, a colour gradient, a white background,
        a dark background, a colourful background""",
    "light": """warm light, cold light, bright sunshine, soft light, dim light, darkness, night,
        deep shadows, a silhouette, glowing lights, rays of light, studio lighting,
        an overcast day, high contrast, low contrast, an overexposed picture,
        an underexposed picture, a bright picture, a dark picture, reflections""",
    "composition": """a close-up, a portrait, a wide view, a view from above, a view from below,
        a single object, symmetry, a repeating pattern,
        empty space, a cluttered scene, a plain background, a blurred background, a blurry picture,
        sharp detail, motion blur, a grainy noisy picture, a pixelated picture, a collage,
        a frame or border, straight lines, curved lines, jagged shapes, circles, squares,
        triangles, stripes, dots, swirls, geometric shapes, a rough texture, a smooth surface""",
    "style": """a professional photograph, a snapshot, a selfie, an old photograph, a product photo,
        an oil painting, a watercolour, an abstract painting, thick brush strokes, paint splashes,
        a pencil drawing, scribbles, a cartoon, anime, a flat illustration, a 3d render, pixel art,
        a video game, a fantasy scene, science fiction, a surreal scene, a poster, an advertisement,
        a logo, a map, a chart, handwriting, a caption, a watermark, a minimalist style,
        an ornate style, a retro style""",
    "layout": """a cluttered layout, a clean layout, a grid of pictures, a large banner photo,
        many small pictures, dense small text, a page of plain text, a large headline,
        bold lettering, elegant lettering, a list of links, several columns, a sidebar,
        a navigation bar, large buttons, icons, a form to fill in, a table of numbers,
        banner adverts, wide margins, a modern web design, a 1990s web design, a dark theme,
        an online shop, a news site, a blog, a company website, a forum, a search page,
        a magazine layout, a portfolio site, a product page, a presentation slide, a book cover,
        a menu""",
}
TOPICS = {
    topic: [phrase.strip() for phrase in text.split(",")] for topic, text in _BY_TOPIC.items()
}
PHRASES = tuple(phrase for phrases in TOPICS.values() for phrase in phrases)
LOOKS = ("colour", "light", "composition")
"""The topics that apply to any picture, whatever it is of."""


def phrase_vectors(encoder: Encoder, compute: bool = True) -> Floats | None:
    """Return a row of ``pooled_width`` for each phrase, or None if the encoder has no text tower.

    Args:
        compute: Whether to run the text tower, which takes minutes, where no vectors are shipped.
    """
    spec = encoder.spec
    shipped = load_file(VECTORS_FILE).get(_table_name(spec.revision)) if spec.has_text else None
    if shipped is None:
        return encoder.embed_text(PHRASES) if compute else None
    vectors = shipped / np.linalg.norm(shipped, axis=1, keepdims=True)
    return np.pad(vectors, [(0, 0), (0, encoder.pooled_width - spec.width)])


def ship_vectors(encoder: Encoder) -> None:
    """Write the encoder's vectors of the phrases, at a byte for each number."""
    vectors = encoder.embed_text(PHRASES)
    assert vectors is not None
    rounded = np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True))
    save_file({_table_name(encoder.spec.revision): rounded.astype(np.int8)}, VECTORS_FILE)


def _table_name(revision: str) -> str:
    return hash_of([revision, PHRASES])
