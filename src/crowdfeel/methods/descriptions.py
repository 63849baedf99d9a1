"""Descriptions of common emotions and rating scales, for the text prior.

A language model wrote them, without sight of any data set's images. Each list runs from the
feeling in general to things that commonly evoke it, so that its start can stand for the whole.
"""

TEMPLATES = ("{}", "a photo of {}", "an image that evokes {}")
"""Ways to word a description, used where a label has few."""


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(";"))


_AMUSEMENT = _phrases("""
    an image that evokes amusement; something funny and playful;
    a silly scene that makes you laugh; a cheerful, whimsical, colourful picture;
    a hilarious joke; people laughing together; a pet doing something comical;
    a person pulling a funny face; children playing and giggling; a cute, quirky toy;
    a ridiculous costume; a humorous cartoon; a witty sign; a playful baby animal;
    a fun day at the fair; bright, playful shapes in candy colours; goofy friends fooling around;
    an adorable, smiling baby; an absurd and surprising situation; a light-hearted, fun mood""")
_AWE = _phrases("""
    an image that evokes awe; a majestic, breathtaking sight; vast and wonderful beauty;
    a sublime, luminous, magnificent picture; towering mountains; a spectacular sunset sky;
    the starry night sky; a grand cathedral; a mighty waterfall; a stunning city skyline;
    a magnificent wild animal; an ancient monument; a dramatic, sweeping landscape;
    an intricate masterpiece; rays of light breaking through clouds; a deep, radiant, cosmic glow;
    the power of the ocean; an exquisite flower in perfect detail; a feat of engineering;
    a sense of wonder and reverence""")
_CONTENTMENT = _phrases("""
    an image that evokes contentment; a calm, peaceful, cosy scene; quiet happiness and comfort;
    a soft, gentle, harmonious picture; a tranquil lake; a pet sleeping peacefully;
    a loving family at home; flowers in a sunny garden; a relaxed, gently smiling person;
    a green meadow in the countryside; a quiet beach; a delicious home-made meal;
    a couple embracing tenderly; a warm drink and a good book; a stroll through the park;
    soothing pastel blues and greens; a mother holding her baby; animals grazing;
    a neat, pleasant room; a serene, satisfied mood""")
_EXCITEMENT = _phrases("""
    an image that evokes excitement; thrilling, energetic action; a lively, vivid celebration;
    a bold, dynamic, vibrant picture; a cheering crowd; an extreme sport; fireworks;
    a rock concert; a roller coaster ride; athletes competing fiercely; a speeding race car;
    people dancing at a party; jumping for joy; a daring adventure; celebrating a victory;
    an explosive burst of bright colours; a passionate, sexy couple; a carnival parade;
    dazzling lights at night; a rush of adrenaline""")
_ANGER = _phrases("""
    an image that evokes anger; rage, violence and aggression; an infuriating injustice;
    a harsh, violent, hostile picture; a furious face; a person shouting in fury; a violent riot;
    an angry protest; people fighting; a clenched fist; a snarling animal; cruelty and abuse;
    hateful, offensive graffiti; police brutality; vandalism and destruction;
    jagged slashes of red and black; a scowling, annoyed person; a heated argument;
    a symbol of hatred; a frustrated, resentful mood""")
_DISGUST = _phrases("""
    an image that evokes disgust; something filthy, rotten and gross; a revolting, ugly mess;
    a murky, dirty, repulsive picture; rotting, mouldy food; a heap of garbage; a filthy toilet;
    a bloody, infected wound; crawling maggots and cockroaches; a dead, decaying animal;
    vomit and excrement; a face grimacing in disgust; polluted, slimy water; raw guts and gore;
    diseased skin; muddy smears of sickly brown and green; unappetising food;
    something obscene and vulgar; a squalid, grimy room; a feeling of nausea""")
_FEAR = _phrases("""
    an image that evokes fear; something scary, dark and threatening; a creepy, terrifying scene;
    an ominous, sinister, disturbing picture; a terrified face; a monster from a horror film;
    a weapon pointed at you; a predator about to attack; a venomous snake or spider;
    a haunted, abandoned building; a shadowy figure in the dark; a raging fire; a violent storm;
    a skull and bones; a sinister mask; black, twisted, nightmarish shapes;
    a dizzying, dangerous drop; an eerie, foggy forest at night; war and explosions;
    a feeling of panic and dread""")
_SADNESS = _phrases("""
    an image that evokes sadness; grief, loneliness and loss; a gloomy, depressing scene;
    a bleak, grey, melancholy picture; a person crying; a funeral; a lonely figure sitting alone;
    poverty and homelessness; a neglected, suffering animal; a gravestone in a cemetery;
    a sick patient in hospital; ruins after a disaster; a dreary, rainy day; a starving child;
    withered flowers; dull, cold, faded colours; a downcast, sorrowful face;
    a derelict, forgotten place; a painful farewell; a feeling of hopeless despair""")
_HAPPINESS = _phrases("""
    an image that evokes happiness; a happy, smiling face; a joyful, cheerful scene;
    a bright, sunny, colourful picture; people laughing together; a loving family at home;
    a playful baby animal; flowers in a sunny garden; a lively, vivid celebration;
    children playing and giggling; jumping for joy; quiet happiness and comfort""")
_SURPRISE = _phrases("""
    an image that evokes surprise; a surprised face with wide eyes and an open mouth;
    something astonishing and unexpected; a strange, startling picture; a person gasping;
    an absurd and surprising situation; an incredible, rare sight; a sudden burst or splash""")
_NEUTRAL = _phrases("""
    an image that evokes no emotion; a neutral, expressionless face; an ordinary, everyday scene;
    a plain, unremarkable picture; a common household object; a blank wall; an empty street;
    office supplies on a desk; a bare patch of ground; a person with a calm, blank look""")
_CONTEMPT = _phrases("""
    an image that evokes contempt; a scornful face with a one-sided smirk; a disdainful sneer;
    an arrogant person looking down on others; mockery and scorn; a person rolling their eyes""")
_BOREDOM = _phrases("""
    an image that evokes boredom; a dull, monotonous scene; a bored, yawning face;
    a plain, unremarkable picture; a long, tedious wait; nothing is happening""")
_LOVE = _phrases("""
    an image that evokes love; tenderness and affection; a couple embracing tenderly;
    a mother holding her baby; a romantic scene; a loving family at home""")
_INTEREST = _phrases("""
    an image that evokes interest; something fascinating and intriguing; a curious, attentive face;
    an incredible, rare sight; an intricate masterpiece; an eye-catching picture""")

EMOTIONS: dict[str, tuple[str, ...]] = {
    "amusement": _AMUSEMENT,
    "awe": _AWE,
    "contentment": _CONTENTMENT,
    "excitement": _EXCITEMENT,
    "anger": _ANGER,
    "disgust": _DISGUST,
    "fear": _FEAR,
    "sadness": _SADNESS,
    "happiness": _HAPPINESS,
    "surprise": _SURPRISE,
    "neutral": _NEUTRAL,
    "contempt": _CONTEMPT,
    "boredom": _BOREDOM,
    "love": _LOVE,
    "interest": _INTEREST,
}

_UNPLEASANT = _ANGER + _DISGUST + _FEAR + _SADNESS
_PLEASANT = _AMUSEMENT + _AWE + _CONTENTMENT + _EXCITEMENT
_UNMOVING = _NEUTRAL + _BOREDOM + _CONTENTMENT[:6]
_STIRRING = _EXCITEMENT + _FEAR + _ANGER + _DISGUST[:10] + _AWE[:10]
_UGLY = _phrases("an ugly picture; a blurry, badly lit snapshot; a cluttered, drab, amateur photo")
_BEAUTIFUL = _phrases("a beautiful picture; a stunning, award-winning photo; an elegant design")
_POWERLESS = _phrases("feeling weak and helpless; a timid, submissive person; being overwhelmed")
_POWERFUL = _phrases("feeling strong and in control; a confident, dominant person; being safe")

SCALES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "valence": (_UNPLEASANT, _PLEASANT),
    "pleasantness": (_UNPLEASANT, _PLEASANT),
    "pleasure": (_UNPLEASANT, _PLEASANT),
    "sentiment": (_UNPLEASANT, _PLEASANT),
    "arousal": (_UNMOVING, _STIRRING),
    "intensity": (_UNMOVING, _STIRRING),
    "dominance": (_POWERLESS, _POWERFUL),
    "beauty": (_UGLY, _BEAUTIFUL),
    "aesthetics": (_UGLY, _BEAUTIFUL),
    "engagement": (_BOREDOM, _INTEREST),
}
"""The low end and the high end of each scale."""

CONCEPTS = tuple(dict.fromkeys(_PLEASANT + _UNPLEASANT + _NEUTRAL + _BOREDOM))
"""A broad range of things that stir feelings or fail to, whatever the labels are."""
