"""The words by which a text denies a fact, puts it in the past, or only quotes it.

They are matched against folded text: lower case, with no accents.
"""

import re


def _cues(words: str, unspaced: str = "") -> re.Pattern[str]:
    """Whole words, and patterns that need no word boundary."""
    return re.compile("|".join(filter(None, [rf"\b(?:{words})\b", unspaced])))


SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|(?<=[!?])(?=[^\x00-\x7f])|\n")
CLAUSE_END = _cues(
    "and|but|now|so|because|since|while|although|though|which|who|currently|instead(?! of)"
    "|und|aber|sondern|jetzt|weil|et|mais|maintenant|pero|sino|ahora|porque",
    r"[,;()—–、]| - |(?<!n')\by\b|\b(?=after\b)|但|现在|今は|けど|ので",
)

NO_DENIAL = _cues(
    r"(?:can ?not|can't|unable to|must not|mustn't) (?:eat|take|have|tolerate|touch|wait)|not only"
    r"|(?:do not|don't|never|not to) forget|no matter|no (?:worries|problem)|can't believe"
    r"|look(?:s|ed|ing)? after|no olvides|n'oublie pas|vergiss nicht",
    "不错|不要忘|不过",
)
"""Phrases whose cue leaves the fact standing: someone who cannot eat nuts has the allergy."""

DENIED_BEFORE = _cues(
    "not|no|never|neither|nor|non|cannot|unable|without|lacks?|former(?:ly)?|previous(?:ly)?|ex|used to"
    "|quit|quits|left|leaving|sold|selling|stopped|dropped|ditched|cancell?ed|closed|resigned|retired from"
    "|g[ai]ven? up|giving up|got rid|instead of|rather than|replac(?:ed|es|ing)|swapped|traded|done with"
    "|dislikes?|hates?|detests?|loathes?|avoids?|(?:sick|tired) of|(?:gone|went) off|lost interest"
    "|moved (?:out|away)|nicht|kein\\w*|nie|fruher|ehemalig\\w*|statt|hasse|hasst"
    "|ne|pas|jamais|ancien\\w*|quitte|arrete|vendu|deteste|nunca|ni|antes|deje|dejo|dejado|vendi|odi[oa]",
    r"n't\b|\bn'|不|没|戒|卖|辞|离开|以前|曾经|原来|讨厌|前は|昔",
)
DENIED_AFTER = _cues(
    "no longer|any ?more|(?:is|are|was|were|been|got) (?:gone|over|sold|replaced|closed|cancell?ed|wrong"
    "|incorrect|outdated|stolen|not|a (?:typo|mistake|thing of the past))|isn't|died|has ended|disgusting"
    "|revolting|boring|unbearable|nicht|verkauft|gekundigt|aufgegeben|aufgehort|verlassen",
    r"^-free\b|卖|戒|ない|なく|ません|やめ|辞め|売|嫌い",
)
DENIED_LATER = re.compile(
    r"\b(?:sold|quit|left|stopped|gave|given|hates?|dislikes?|stand|off) (?:it|them)\b"
    r"|\bnot any ?more\b|\bno longer(?: does| is| true)?\W*$"
    r"|^[\w ]*[(:] ?(?:former(?:ly)?|previous(?:ly)?|old|outdated|past|ended|no|none|false)\b(?:\)|\W*$)"
)
"""These reach back across the end of a clause: "had a Fiat, but sold it", "Fiat (former)"."""

PAST_BEFORE = _cues(
    # "Has lived in Oslo for years" is still so.
    "(?<!has )(?<!have )(?<!'ve )(?:had|lived|worked|owned|used|paid|loved|liked|enjoyed|played|stayed)"
    "|was|were|drove|took|visited|after"
    "|old|earlier|prior|originally|recovered|wohnte|lebte|arbeitete|hatte|habitai[ts]|vivia|tenia",
    "从",
)
PAST_AFTER = _cues(
    r"before|previously|in the past|was (?:my|the|their|his|her)|gewohnt",
    "^ ?(?:->|→)|^から|でいた|でいました",
)
ENDED_ON = re.compile(r"\b(?:until|till|through|week of|weekend of|ended)\b.{0,30}\b20\d\d\b")
"""A temporary fact with a full date for its end is still a true record afterwards."""

_CHANGE = (
    "mov|relocat|switch|chang|rais|increas|lower|reduc|decreas|upp|upgrad|transferr|updat|correct|bump"
    "|replac|swapp|trad|exchang|ditch|promot"
)
CHANGE = _cues(rf"(?:{_CHANGE})(?:e|es|ed|ing)?|went|gone|rose|up|down|cut")
TO_THE_NEW = re.compile(
    rf"^.*\b(?:(?:{_CHANGE})(?:e|es|ed|ing)|left|quit|sold|cut|went|gone)\b(?! work).*?\b(?:to|for|with|by)\b"
)
"""In "traded the old car for a Volvo", nothing before "for" is about the Volvo."""
FROM = re.compile(r"\b(?:from|von|de|du) (?:\w+ ){0,2}\W?$|\bd'$")
TO = re.compile(r"^\W?(?: ?\w+){0,2} (?:to|nach|auf|zu|a)\b")

FRAME = _cues(
    r"ask(?:s|ed|ing)?|request\w*|translat\w+|proofread\w*|summari[sz]\w+|quot\w+|pasted|forwarded"
    r"|pretend\w*|role.?play\w*|character|story|fiction\w*|imagin\w+|suppos\w+|hypothetical\w*|as if"
    r"|if|whether|would|wish\w*|dream\w*|wants?|hop(?:es?|ing)|consider\w+|thinking|wonder\w+|curious"
    r"|interested|suggest\w+|recommended|advised|assistant|might|may (?:be|have)|could|maybe|possibl\w+"
    r"|say i|ubersetz\w+|tradu\w+|rollenspiel",
    "翻译|扮演|假装|翻訳|訳して|ロールプレイ",
)
"""A memory with one of these reports a request, a game or a possibility, and does not claim it as a fact."""

FIRST_PERSON = _cues("i|my|me|we|our|ich|mein\\w*|je|mon|mi|yo", "我|私")
THE_USER = _cues("i|user(?!'s)|ich|je|yo", r"\bj'|我(?=住|在|是)|私は")
THIRD_PERSON = _cues("he|she|his|her")
ADDRESSED = _cues("you|your|du|dein\\w*|sie|tu|vous|eres|tienes", "你|您|ですか|ますか")
NO = re.compile(r"\W*(?:\w+: )?(?:(?:no|nope|not|never|nein|non)\b|不|没|いいえ)")
LABEL = re.compile(r"\W?[:\]]| (?:says|said|wrote|here)\b")
"""After a name, it makes the "I" that follows that person's."""
