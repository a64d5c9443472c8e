from .language import CARS, PHONES, UNITS, Language

_ONE_PERSON = (
    "mère|père|maman|papa|femme|mari|épou(?:x|se)|copain|copine|compagn(?:on|e)|chef|patronn?e?|responsable"
    "|médecin|dentiste"
)
_PEOPLE = (
    f"{_ONE_PERSON}|parents|s(?:œ|oe)ur|frère|fils|fille|enfants?|tante|oncle|cousine?|nièce|neveu|amie?"
    "|collègue|voisine?|colocataire|chien(?:ne)?|chat(?:te)?"
)
_BETWEEN = r"(?:(?:maintenant|désormais|actuellement|aussi|toujours|à présent|dorénavant) )*"
_VALUE = (
    "(?P<value>[^,.;!?]+?)(?= ?[,.;!?]|$| (?:avec|depuis|chez|comme|et|mais|maintenant|désormais|pour|à"
    r"|l[ae] \w+ derni\w+)\b)"
)

FRENCH = Language(
    "French",
    stemmer="french",
    stop_words="FRENCH",
    common="je|j'|mon|mes|suis|est|nous|maintenant|vous|pas",
    filler=(
        "[cdjlmnst]'|qu'|possède|vraiment|très|toujours|s'il (?:te|vous) plaît|stp|fait|fais|appelée?|ça|cela"
        r"|cet|cette|a|l[ae] \w+ derni\w+"
    ),
    numbers="deux|trois|quatre|cinq|six|sept|huit|dix|onze|douze",
    clause_break=r" ?;\s*|\s+[–—-]\s+|,? mais |(?:,| :|,? et) (?=je |j'|nous |maintenant|m(?:on|a) \w+ est)",
    list_break=",? et |, ",
    first_person="je|j'|mon|ma|mes|moi|nous|notre|nos|on",
    speaker="je|j'|nous|on",
    lead_in="viens de|récemment|enfin",
    not_ended="(?:pas|jamais) (?:arrêté|vendu|quitté|démissionné|abandonné)",
    death="morte?|décédée?",
    request=r"^\W*(?:écris|donne|montre|aide|explique|dis|fais|propose|traduis|rédige|trouve|merci)",
    chatter=(
        "attends|comprends|vais|réessayer|essayer|merci|sais|crois|pense|vois|bonjour|bien|accord|question"
        "|encore"
    ),
    supposed=r"si j'\w+ais|si je \w+ais|supposons|j'aimerais être",
    fiction=(
        "(?:faisons|jouons à|on fait|on joue à) un jeu de rôles?|fai(?:s|sons) (?:comme si|semblant)"
        "|imagin(?:e|ons) que"
    ),
    fiction_over=r"dans la vraie vie|en réalité|fin du jeu|arrêtons|sérieusement",
    second_person="tu|toi|ton|ta|vous",
    pasting=(
        r"tradui\w+|corrige[zr]?|résume[zr]?|relis|reformule|(?:écrit|dit)(?=[^:\n]{0,20}:)"
        r"|voici (?:\S+ ){1,3}(?:e-?mail|mail|message|lettre|texte)"
    ),
    yes="oui|ouais|exactement|tout à fait|bien sûr",
    no="non|jamais|pas du tout",
    offer="veux-tu|voulez-vous|souhaite[sz]|puis-je|autre chose|dois-je",
    promise=r"(?:je|j'|nous) ?.*(?:rembours|réserv|annul|envoy|enverr)\w+|ser(?:a|ez) remboursée?",
    subject=(
        rf"^\W*(?:\w+,? )?(?:mon|ma|mes|notre) (?P<who>(?:\w+[ -])?(?:{_PEOPLE}))|^\W*(?P<who>il|elle|ils"
        "|elles)"
    ),
    only_one=(
        f"{_ONE_PERSON}|préférée?|favorite?|nom|prénom|adresse|téléphone|banque|salaire|loyer|anniversaire"
        "|dose"
    ),
    slot=r"(?:mon|ma|notre) (?P<slot>[^,.;]{2,40}?),? (?:c'est|est|s'appelle) (?P<value>[^,;!?]+)",
    attributes={
        "home": (
            f"(?:habit(?:e|ons)|vi[st]|vivons"
            rf"|déménag(?:é|er)|emménag(?:é|er)|installée?s?)"
            f" {_BETWEEN}(?:à|en|au"
            f"|aux) {_VALUE}|(?:maison|appartement|domicile) (?:est |se trouve )?à {_VALUE}"
            r"|habite (?P<value>(?-i:\p{Lu})[\w-]+)"
        ),
        "employer": (
            "(?:travaille|bosse|poste|emploi|travail|embauchée?"
            f"|commencé) {_BETWEEN}(?:comme [^,.;]+? )?(?:chez|pour) {_VALUE}"
        ),
        "job": rf"(?:travaille {_BETWEEN}(?:comme|en tant qu(?:e|'))|suis devenue?) ?{_VALUE}",
        "car": rf"(?:conduis|conduit|roule en) {_BETWEEN}(?:une? )?(?P<value>{CARS})",
        "phone": rf"un (?:nouvel? )?(?P<value>{PHONES})",
        "name": rf"m'appelle {_VALUE}",
        "age": rf"ai {_BETWEEN}(?P<value>\d\d?) ans",
        "marital status": (
            f"(?:suis|sommes|est) {_BETWEEN}(?P<value>célibataire|mariée?|fiancée?|divorcée?)s?"
        ),
    },
    nouns={
        "home": "où j'habite|adresse|ville",
        "employer": "employeur|où je travaille|travail|emploi|poste",
        "job": "métier|profession|travail",
        "car": "voiture",
    },
    several=r"allergi\w+|parle|joue|prends|apprends|collectionne|aime|adore|commande|rendez-vous|billet",
    measure=f"{UNITS}|euros?|enfants|heures",
    dosing="prends|dose|par jour|augmentée?|baissée?|passée?",
    reminder="n'oubliez? (?:pas|jamais)",
    negation="ne|n'|pas|jamais|aucune?",
    ending=(
        r"(?<=(?:\bne |\bn')(?:\S+ ){1,3})plus|arrêté|vendu|quitté|démissionné|abandonné|est morte?|décédée?"
        "|rompu|résilié"
    ),
    replaced=(
        "(?<=(?:déménagé|passée?) )d(?:e|') ?(?P<old>[^,.;]+?)(?= (?:à|pour) )|au lieu d(?:e"
        "|') ?(?P<old>[^,.;]+)|(?<=(?:quitté|remplacé|échangé) )(?P<old>[^,.;]+?)(?= (?:pour|par|contre) )"
    ),
    reason="parce|car|depuis|à cause|il y a",
    condition="après|avant|le soir|la nuit|le week-end",
    likes="aime|adore|raffole",
    dislikes=r"déteste|supporte (?:plus|pas)|horreur|dégoût\w+",
    unsettled=(
        r"enfance|quand j'étais|autrefois|avant,|il y a \w+ ans|habitais|vivais|vécu|vais|veux|voudrais"
        r"|compte|peut-être|prochaine?|jusqu'\w+|en vacances|provisoirement"
    ),
    once="aujourd'hui|hier|ce matin|ce soir|cette semaine|exceptionnellement",
    event=r"(?:ai|a|est|avons) \w+(?:ée?|is|u)",
    also="aussi|également|en plus|deuxième|autre",
    now=r"maintenant|désormais|dorénavant|à présent|actuellement|en fait|nouve(?:au|l|lle)|de nouveau",
    switch=(
        ""
        r"déménag(?:é|er)|emménag(?:é|er)|changé"
        "|remplacé|passée? à|devenue?|augmentée?|nouve(?:au|l) (?:poste|travail"
        "|emploi)"
    ),
    until=r"jusqu'(?P<end>[^,.;]+)",
    months=(
        *("janvier", "février", "mars", "avril", "mai", "juin"),
        *("juillet", "août", "septembre", "octobre", "novembre", "décembre"),
    ),
    forget=(
        r"(?:^\W*|[,;:] |pla[iî]t,? |stp,? |(?:peux|pourrais)-tu |pouvez-vous |tu peux |merci d'|veuillez "
        "|que tu )(?:oublie[zrs]?(?! pas| jamais)|ne (?:retiens|retenez|mémorise) pas|(?:efface"
        "|supprime)[zr]?(?= "
        r"(?:tout|ce qu|"
        "ça|le fait|l'info|.*mémoire)))(?P<topic>.*)"
    ),
    forget_filler=(
        "dit|dire|raconté|mentionné|sais|viens|mémoire|informations?|sujet|propos"
        r"|concernant|concerne|"
        "tout|ce|où"
    ),
    everything="tout",
)
