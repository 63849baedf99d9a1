"""Short descriptions of the common emotions, for the text prior. A language model wrote them."""

TEMPLATES = ("{}", "a photo of {}", "an image that shows {}", "this picture evokes {}")

EMOTIONS = {
    "amusement": ("amusement", "something funny and playful", "a silly scene that makes you laugh"),
    "awe": ("awe", "a majestic, breathtaking sight", "vast and wonderful beauty"),
    "contentment": ("contentment", "a calm, peaceful, cosy scene", "quiet happiness and comfort"),
    "excitement": ("excitement", "thrilling, energetic action", "a lively, vivid celebration"),
    "anger": ("anger", "rage, violence and aggression", "an infuriating injustice"),
    "disgust": ("disgust", "something filthy, rotten and gross", "a revolting, ugly mess"),
    "fear": ("fear", "something scary, dark and threatening", "a creepy, terrifying scene"),
    "sadness": ("sadness", "grief, loneliness and loss", "a gloomy, depressing scene"),
}
