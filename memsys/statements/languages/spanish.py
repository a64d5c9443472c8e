from .language import PHONES, UNITS, Language

_ONE_PERSON = (
    "madre|padre|mamá|papá|espos[oa]|marido|mujer|novi[oa]|pareja|jef[ea]|médic[oa]|dentista|caser[oa]"
)
_PEOPLE = (
    f"{_ONE_PERSON}|padres|(?:herman|hij|abuel|tí|prim|sobrin|amig|compañer|vecin|perr|gat)[oa]s?|colega"
)
_BETWEEN = r"(?:(?:ahora|actualmente|también|todavía|ya) )*"
_VALUE = (
    "(?P<value>[^,.;!?]+?)(?=[,.;!?]|$| (?:con|desde|como|en|y|pero|ahora|por|hace|(?:el"
    r"|la) \w+ pasad[oa])\b)"
)

SPANISH = Language(
    "Spanish",
    stemmer="spanish",
    stop_words="SPANISH",
    common=""
    r"mi \w+ es|vivo en|yo|soy|estoy|tengo|ahora"
    "|y|mis|gusta|eres",
    filler=r"por favor|llamad[oa]|siempre|realmente|(?:el|la) \w+ pasad[oa]|acabo de",
    numbers="dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|doce",
    clause_break=(
        r";\s*|\s+[–—-]\s+|,? pero |(?:[,:]|,? y) (?=(?:yo|ahora|me|ya|no|soy|estoy|tengo|vivo|trabajo|hablo"
        r"|juego|tomo|\w+é)\b|mi \w+ es)"
    ),
    list_break=",? [ye] |, ",
    # Spanish drops its pronouns, so the verb has to tell.
    first_person=(
        r"yo|mis?|me|nos|nuestr[oa]s?|soy|estoy|voy|doy|he|sé|fui|\w{2,}(?:é|í|amos|emos|imos)|(?:^\W*|(?:no"
        r"|ahora|también|ya|y|hoy|siempre|nunca|actualmente|,) )\w{2,}o"
    ),
    speaker="yo|nosotr[oa]s",
    lead_in="recién|por fin",
    ambiguous=("employer",),
    not_ended="(?<!ya )(?:no|nunca) (?:he )?(?:dejé|dejado|vendí|vendido|renuncié)",
    death="murió|falleció",
    request=(
        r"^\W*(?:por favor,? )?(?:escribe|escríbeme|dame|dime|muestra|ayúdame|explica|explícame|haz|traduce"
        "|recomiéndame|busca|gracias)"
    ),
    chatter=(
        r"espera|entiendo|voy|intentar\w*|intento|otra|vez|nuevo|gracias|sé|creo|veo|hola|bueno|vale|claro"
        "|perfecto|pregunta"
    ),
    supposed=r"si (?:yo )?\w+(?:era|ara|ese)|supongamos|ojalá",
    fiction=(
        "(?:hagamos|juguemos a|vamos a hacer|vamos a jugar a) un juego de rol(?:es)?|fin(?:ge|jamos) que"
        "|imagin(?:a|emos) que"
    ),
    fiction_over=r"en la vida real|en realidad|fin del juego|en serio|dejemos el",
    second_person="tú|tu|eres",
    pasting=(
        r"tradu[cz]\w+|corrige|resume|revisa est\w+|(?:escribió|dijo|dice)(?=[^:\n]{0,20}:)|(?:aquí (?:está"
        r"|tienes)|recibí) (?:\S+ ){1,3}(?:correo|mensaje|carta|texto)"
    ),
    yes="sí|claro|exacto|así es|por supuesto",
    no="no|nunca|para nada",
    offer="quieres que|quiere que|te gustaría|puedo|algo más",
    promise=r"(?:reembols|devolver|reservad|cancelad|enviar)\w+",
    subject=rf"^\W*(?:\w+,? )?(?:mis?|nuestr[oa]) "
    rf"(?:nuev[oa] )?(?P<who>(?:ex ?)?"
    rf"(?:{_PEOPLE}))|^\W*(?P<who>él|ella|ellos)",
    only_one=(
        f"{_ONE_PERSON}|favorit[oa]|preferid[oa]|nombre|dirección|teléfono|correo|banco|sueldo|alquiler"
        "|cumpleaños|dosis"
    ),
    slot=r""
    r"(?:mi|nuestr[oa]) (?:nuev[oa] )?(?P<slot>"
    r"[^,.;]{2,40}?) (?:es|se llama) (?P<value>[^,;!?]+)",
    attributes={
        "home": (
            f"(?:(?:vivo|vivimos|vive|viviendo|resido) {_BETWEEN}en|mi (?:casa|piso|hogar) (?:está )?en"
            f"|(?:mud|traslad)(?:é|ado|amos|ó|arme) a) (?!una? ){_VALUE}"
        ),
        "employer": (
            f"(?:trabaj(?:o|a|ar|ando)|empleo|puesto) {_BETWEEN}(?:(?:como|de) [^,.;]+? )?(?:en"
            f"|para) (?!casa){_VALUE}"
        ),
        "job": rf"trabaj(?:o|a|ar|ando) {_BETWEEN}(?:como|de) (?!noche|día){_VALUE}",
        "car": r""
        r"(?:conduzco|manejo|conduce|ahora tengo)"
        " {_BETWEEN}(?:un )?(?P<value>{CARS})",
        "phone": rf"un (?P<value>{PHONES})",
        "name": rf"me llamo {_VALUE}",
        "age": rf"tengo {_BETWEEN}(?P<value>\d\d?) años",
        "marital status": rf"(?:soy|estoy|está) {_BETWEEN}(?P<value>(?:solter|casad|divorciad|prometid)[oa])",
    },
    nouns={
        "home": "dónde vivo|dirección|ciudad",
        "employer": "empresa|dónde trabajo|(?<=mi )trabajo|empleo",
        "job": "profesión|(?<=mi )trabajo",
        "car": "coche|carro|auto",
    },
    several=(
        r"al[eé]rgi\w+|hablo|juego|toco|tomo|aprendo|estudio|colecciono|gustan?|encantan?|pedido|cita"
        "|billete"
    ),
    measure=f"{UNITS}|euros?|pesos|hijos|horas",
    dosing="tomo|dosis|al día|subi\\w+|baj\\w+",
    reminder="no (?:te )?olvides(?: de)?",
    negation="no|nunca|jamás|tampoco",
    ending=(
        "ya no|(?:dejé|dejado|dejó)(?: de)?|vendí|vendido|vendimos|renuncié|murió|falleció|cancelé|rompí con"
    ),
    replaced=(
        "(?<=(?:mud|cambi|pas)(?:é|ado|amos) )del? (?P<old>[^,.;]+?)(?= al? )|en (?:vez"
        "|lugar) de (?P<old>[^,.;]+)|(?<=cambi(?:é|ado|amos) )(?P<old>[^,.;]+?)(?= por )"
    ),
    reason="porque|desde|hace|por",
    condition="después|antes|por la (?:noche|tarde)|fines de semana",
    likes="gustan?|encantan?|adoro|amo",
    dislikes="odio|detesto|no soporto|asco",
    unsettled=(
        r"de (?:niñ|pequeñ)[oa]|de joven|cuando era|antes,?|hace \w+ años|vivía|viví|voy a|quiero|quisiera"
        "|pienso|quizás?|próxim[oa]|hasta|de vacaciones|temporalmente"
    ),
    once="hoy|ayer|anoche|esta (?:mañana|noche|semana)",
    event=r"\w{2,}(?:é|í|ó)",
    also="también|además|segund[oa]|otr[oa]",
    now=r"ahora|actualmente|últimamente|en realidad|nuev[oa]|ya",
    switch=(
        r"(?:mud|traslad|cambi)(?:é|ado|amos|ó|arme)"
        r"|me pasé|subid[oa]|subi(?:ó|eron)|baj(?:ado|ó|aron)|"
        r"nuevo (?:trabajo|empleo)|empe[cz]\w+ a trabajar"
    ),
    until=r"hasta (?P<end>[^,.;]+)",
    months=(
        *("enero", "febrero", "marzo", "abril", "mayo", "junio"),
        *("julio", "agosto", "septiembre", "octubre", "noviembre", "diciembre"),
    ),
    forget=(
        r"(?:^\W*|[,;:] "
        r"|favor,? |mejor |"
        r"puedes |podrías |quiero que )"
        r"(?:olv[ií]d(?:a|e|es|ar|ate|alo)"
        r"|b[oó]rralo|elim[ií]nalo|no (?:lo )?(?:recuerdes|guardes)"
        r""
        r"|(?:borra|elimina)r?(?= (?:todo|lo que|lo de|eso|que|el dato|la info|.*memoria)))(?P<topic>.*)"
    ),
    forget_filler=r"dije|dicho|decir|conté|contado|mencioné|sabes|memoria|información|datos?|acerca|dónde",
    everything="todo",
)
