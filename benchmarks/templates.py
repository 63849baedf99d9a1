"""Sets of distinct pictures that were made from one template, to try the test for copies on."""

from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

WORDS = """love hate war peace joy death kitten murder sunny storm gift pain happy angry calm terror
smile tears hope doom fresh cheap bold quiet garden winter coffee travel money family music
river hunger victory lonely bright danger silk rust honey""".split()  # noqa: SIM905
COUNT = len(WORDS)


def phrase(rng, length):
    return " ".join(rng.choice(WORDS, length))


def font(size, name=None):
    if name is None:
        return ImageFont.load_default(size)
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"DejaVu{name}.ttf"), size)


def page(size, colour):
    return (image := Image.new("RGB", size, colour)), ImageDraw.Draw(image)


def words(k, rng, photo):
    image, draw = page((800, 600), "white")
    draw.text((400, 300), WORDS[k], "black", font(40), "mm")
    return image


def posts(k, rng, photo):
    image, draw = page((750, 1334), "white")
    draw.rectangle((0, 0, 750, 160), "navy")
    draw.rectangle((0, 1100, 750, 1334), "#333")
    draw.circle((130, 320), 70, "grey")
    draw.text((60, 450), f"{phrase(rng, 7)}\n{phrase(rng, 7)}", "black", font(28), spacing=12)
    return image


def memes(k, rng, photo):
    draw = ImageDraw.Draw(image := photo.resize((500, 400)))
    caption = phrase(rng, 3).upper()
    draw.text((250, 372), caption, "white", font(33), "mm", stroke_width=2, stroke_fill="black")
    return image


def smileys(k, rng, photo):
    """The mouth moves by less than its own thickness from one to the next."""
    image, draw = page((500, 500), "white")
    draw.circle((250, 250), 190, "gold", "black", 4)
    for x in (180, 320):
        draw.circle((x, 200), 18, "black")
    bend = 5 * (k - COUNT / 2)
    draw.line([(250 + 70 * t, 330 + bend * (0.5 - t * t)) for t in np.linspace(-1, 1)], "black", 4)
    return image


def adverts(k, rng, photo):
    image, draw = page((1200, 628), "#0b5d4b")
    image.paste(photo.resize((600, 628)), (600, 0))
    draw.text((70, 140), phrase(rng, 2).title(), "white", font(52, "Serif-Bold"))
    draw.text((70, 260), "Only this week, in all our shops", "#cde", font(26, "Sans"))
    draw.rounded_rectangle((70, 420, 330, 500), 20, "orange")
    draw.text((200, 460), "Buy now", "black", font(34, "Sans-Bold"), "mm")
    return image


def posters(k, rng, photo):
    draw = ImageDraw.Draw(image := photo.resize((840, 1188)))
    draw.text((420, 130), WORDS[k].upper(), "yellow", font(80, "Sans-Bold"), "mm")
    draw.text((420, 1080), "In cinemas from Friday", "white", font(40, "Serif"), "mm")
    return image


def chats(k, rng, photo):
    image, draw = page((720, 1280), "#10161c")
    for row, text in enumerate(["Are you there?", "Yes, what is it?", phrase(rng, 4), "I see"]):
        left, top = 50 + 110 * (row % 2), 200 + 150 * row
        draw.rounded_rectangle((left, top, left + 510, top + 90), 25, ("#345", "#075")[row % 2])
        draw.text((left + 20, top + 45), text, "white", font(30, "Sans"), "lm")
    return image


def slides(k, rng, photo):
    image, draw = page((1280, 720), "#f4efe2")
    draw.text((90, 70), "What we have learned", "#822", font(56, "Serif-Bold"))
    for row in range(3):
        draw.text((120, 240 + 90 * row), f"• {phrase(rng, 4)}", "#333", font(34, "Serif"))
    return image


def charts(k, rng, photo):
    image, draw = page((640, 480), "white")
    draw.line([(60, 40), (60, 420), (600, 420)], "black", 2)
    draw.line([(70 + 52 * x, 240 + rng.normal(0, 15)) for x in range(11)], "steelblue", 3)
    return image


def prices(k, rng, photo):
    """Only one or two digits differ."""
    image, draw = page((600, 600), "white")
    image.paste(photo.resize((480, 380)), (60, 50))
    draw.text((300, 500), f"${10 + k}.99", "#c00", font(48, "Sans-Bold"), "mm")
    return image


DESIGNED_ON = {make.__name__: make for make in (words, posts, memes, smileys, adverts, charts)}
UNTOUCHED = {make.__name__: make for make in (posters, chats, slides, prices)}
ALL = DESIGNED_ON | UNTOUCHED


def made_from(name, photo, count=COUNT):
    rng = np.random.default_rng(0)
    return [ALL[name](k, rng, photo) for k in range(count)]
