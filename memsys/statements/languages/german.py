from .language import CARS, PHONES, UNITS, Language

_ONE_PERSON = (
    "mutter|mama|vater|papa|(?:ehe)?frau|(?:ehe)?mann|partner(?:in)?|chef(?:in)?|vermieter(?:in)?|(?:haus"
    "|zahn)?(?:arzt|ärztin)"
)
_PEOPLE = (
    rf"{_ONE_PERSON}|eltern|schwester|bruder|sohn|tochter|kind(?:er)?|oma|opa|groß\w+|tante|onkel|cousine?"
    "|nichte|neffe|freund(?:in)?|kolleg(?:e|in)|nachbar(?:in)?|mitbewohner(?:in)?|hund|katze|kater"
)
_BETWEEN = r"(?:(?:ich|wir|er|sie|jetzt|nun|inzwischen|mittlerweile|derzeit|auch|noch|seit \w+(?: \w+)??) )*"
_VALUE = r"(?P<value>[^,.;!?]+?)(?=[,.;!?]|$| (?:mit|seit|bei|als|in|und|aber|\w*gezogen|angefangen)\b)"

GERMAN = Language(
    "German",
    stemmer="german",
    stop_words="GERMAN",
    capitalises_nouns=True,
    common=r"ich|mein\w{0,2}|nicht|und|ist|jetzt|wir|bitte|bist",
    filler=(
        "besitze|leider|eigentlich|übrigens|namens|bitte|immer|wirklich|gerade|letzte[nms]? (?:woche|monat"
        "|jahr)"
    ),
    numbers="zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn|elf|zwölf",
    clause_break=(
        r";\s*|\s+[–—-]\s+|,? (?:aber|sondern) |, (?=ich|wir|jetzt)|,? und (?=ich|wir|jetzt|mein"
        r"|(?-i:\p{Ll}+(?:e|in)) )"
    ),
    list_break=",? und |, ",
    pronoun="Ich ",
    first_person=r"ich|mein\w{0,2}|mir|mich|wir|unser\w{0,2}",
    speaker="ich|wir",
    lead_in=r"seit \w+|vor kurzem|endlich",
    not_ended=r"(?:nicht|nie) (?:\w+ )?(?:aufgehört|aufgegeben|verkauft|gekündigt|abgesetzt|verlassen)",
    death="gestorben",
    request=(
        r"^\W*(?:bitte )?(?:schreib|gib|zeig|hilf|erklär|sag|mach|erstell|übersetz|empf[ie]+hl|nenn|lass)e?"
        r"|^\W*danke"
    ),
    chatter=(
        "moment|verstehe|versuche|probiere|nochmal|danke|weiß|glaube|denke|hallo|gut|okay|frage|tschüss|klar"
        "|mal"
    ),
    supposed="wenn ich|falls ich|angenommen|wäre|hätte|ich wünschte",
    fiction=(
        r"(?:lass uns|machen wir|spielen wir|wir spielen|wir machen) (?:\w+ ){0,3}rollenspiel"
        "|tun? (?:wir )?(?:mal )?so,? als|stell dir (?:mal )?vor"
    ),
    fiction_over=(
        "im echten leben|in wirklichkeit|(?:rollen)?spiel (?:ist )?(?:vorbei|beendet|zu ende)|schluss mit"
        "|im ernst"
    ),
    second_person=r"du|dein\w{0,2}",
    pasting=(
        r"übersetz\w*|korrigier\w*|fasse?|(?:schrieb|schreibt|geschrieben)(?=[^:\n]{0,20}:)"
        r"|hier ist (?:\w+ ){1,3}(?:e-?mail|nachricht|brief|text)"
    ),
    yes="ja|genau|stimmt|klar|natürlich",
    no="nein|nee|nie",
    offer="soll ich|kann ich|möchte(?:st du|n sie)|willst du|noch etwas|hilft",
    promise=(
        r""
        r"(?:ich|wir) .*(?:erstatte"
        r"|gebucht|buchen|stornier|schick|reservier)\w*"
        "|wird .*erstattet"
    ),
    subject=(
        rf"^\W*(?:\w+ ){{0,2}}?(?:mein|unser)e? (?P<who>(?:\w+ )?(?:ex-?)?(?:{_PEOPLE}))|^\W*(?P<who>er|sie)"
    ),
    affects_speaker=r"(?<=\w \w+ .*)"
    r"(?:mir|mein\w{0,2})|erhöht|gesenkt|\w+gesetzt|reduziert"
    r"",
    only_one=(
        rf"{_ONE_PERSON}|lieblings\w+|\w*name|\w*adresse|(?:telefon|handy)nummer|bank|gehalt|miete|geburtstag"
        "|dosis"
    ),
    slot=r"(?:mein|unser)e? (?P<slot>[^,.;]{2,40}?) (?:ist|heißt|lautet|beträgt) (?P<value>[^,;!?]+)",
    attributes={
        "home": (
            f"(?:wohn|leb)(?:e|en|t) {_BETWEEN}in (?!eine){_VALUE}|nach (?P<value>[^,.;]+?) (?:um)?gezogen"
            f"|(?:wohnort|zuhause|wohnsitz) ist {_BETWEEN}(?:in )?{_VALUE}|wohnung (?:ist "
            f"|liegt )?in {_VALUE}"
        ),
        "employer": (
            f"arbeite[nt]? {_BETWEEN}(?:als [^,.;]+? )?(?:bei|für) {_VALUE}"
            rf"|(?:stelle|job) bei {_VALUE}|bei (?P<value>[^,.;]+?) (?:angestellt|beschäftigt|angefangen)"
            f""
            "|zu (?P<value>[^,.;]+?) gewechselt"
        ),
        "job": rf"arbeite[nt]? {_BETWEEN}als {_VALUE}|(?P<value>\w+) von beruf",
        "car": rf"(?:fahre|fährt) {_BETWEEN}(?:einen? |ein )?(?P<value>{CARS})",
        "phone": rf"eine?n? (?:neues )?(?P<value>{PHONES})",
        "name": rf"heiße {_VALUE}",
        "age": r"(?P<value>\d\d?) jahre alt",
        "marital status": (
            f"(?:bin|sind|ist) {_BETWEEN}(?P<value>ledig|single|verheiratet|verlobt|geschieden)"
        ),
    },
    nouns={
        "home": "wo ich wohne|wohnort|adresse",
        "employer": "arbeitgeber|wo ich arbeite|job|stelle",
        "job": "beruf|job",
        "car": "auto",
    },
    several=r"\w*allergi\w+|spreche|spiele|nehme|lerne|sammle|mag|liebe|hobby|bestellung|termin|ticket",
    measure=f"{UNITS}|euro|kinder|stunden",
    dosing="nehme|dosis|täglich|erhöht|gesenkt",
    reminder="vergiss (?:bitte )?(?:nicht|nie)|nicht vergessen",
    negation=r"nicht|nie|kein\w{0,2}",
    ending=(
        r"(?<=(?:nicht|kein\w{0,2}) (?:\w+ ){0,4})mehr|aufgehört|aufgegeben|verkauft|gekündigt|gestorben"
        "|abgesetzt|getrennt|verlassen"
    ),
    replaced=(
        "von (?P<old>[^,.;]+?)(?= (?:nach|auf|zu) .*(?:gezogen|gewechselt|erhöht|gesenkt|umgestiegen))"
        "|(?:an)?statt (?P<old>[^,.;]+)"
    ),
    reason="weil|da|seit|wegen",
    condition="nach|vor|abends|nachts|am wochenende",
    likes="mag|liebe|gerne?",
    dislikes=r"hasse|(?:nicht (?:mehr )?)(?:ausstehen|leiden)|\w*ekel\w*|eklig",
    unsettled=(
        r"als kind|als student\w*|früher|damals|vor \w+ jahren|werde|will|möchte|plane|vielleicht"
        "|nächste[nms]?|bis|vorübergehend|im urlaub|wohnte|lebte|gewohnt|gelebt"
    ),
    once="heute|gestern|diese woche|ausnahmsweise",
    event=r"ge\w{3,}(?:t|en)|\w+ge\w{3,}(?:t|en)|war|kam",
    also=r"auch|außerdem|zusätzlich|nebenbei|zweite\w?|noch eine?n?",
    now=r"jetzt|nun|inzwischen|mittlerweile|neuerdings|derzeit|wieder|stattdessen|neue\w?|seit \w+",
    switch=(
        r"\w*gezogen|gewechselt|umgestiegen|geändert"
        r"|erhöht|gesenkt|(?:hoch|herab|runter)gesetzt|reduziert|gestiegen|ersetzt"
        r"|neue (?:stelle|arbeit)|neuen job"
    ),
    until=r"bis (?P<end>[^,.;]+)",
    months=(
        *("januar", "februar", "märz", "april", "mai", "juni"),
        *("juli", "august", "september", "oktober", "november", "dezember"),
    ),
    forget=(
        r""
        r"(?:vergiss|(?<=^|bitte )vergessen sie|"
        r"(?:lösch|streich|entfern)e?(?=(?: bitte)?(?:,| alles| was| das\W*$"
        r"| die (?:info|notiz|tatsache)| .*(?:gedächtnis|daten|speicher))))(?<!ich \w+)(?! (?:\w+ )?(?:nicht"
        r"|nie)\b)(?P<topic>.*)"
        r"|merke? dir (?:bitte )?nicht(?P<topic>.*)|(?:speichere?|merke? dir) (?P<topic>.*) nicht"
        r"|(?:kannst"
        r"|könntest) du (?P<topic>.*?)vergessen(?P<topic>.*)|^\W*bitte (?P<topic>.*)(?<!nicht )vergessen"
    ),
    forget_filler=(
        "gesagt|daten|speicher|erzählt|erwähnt|weißt|gedächtnis|informationen?|infos?|sache|eben|vorhin"
        "|bisher|einfach|daß|dass"
    ),
    everything="alles",
)
