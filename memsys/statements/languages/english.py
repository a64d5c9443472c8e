"""English, in the first person and as a model rewords it ("Lives in Oslo")."""

from .language import CARS, PHONES, UNITS, Language

_ONE_PERSON = (
    "mother|mum|mom|father|dad|wife|husband|spouse|partner|girlfriend|boyfriend|fianc[eé]e?|boss|manager"
    "|supervisor|landlord|landlady|doctor|gp|dentist|therapist|accountant|advis[eo]r|hairdresser|vet"
)
_PEOPLE = (
    f"{_ONE_PERSON}|parents?|(?:sister|brother|son|daughter|aunt|uncle|cousin|niece|nephew|friend|colleague"
    "|co-?worker|neighbou?r|(?:room|flat|house)mate|kid|twin|client|student|teacher|dog|cat|sibling)s?"
    r"|child(?:ren)?|baby|grand\w+|granny|step\w+(?:er|on)|in-laws|ex|family"
)
_MY = r"(?:my|our|(?:the )?user's|their)"
_OPENING = r"^\W*(?:(?:and|but|so|also|now|actually|well|oh|update|by the way|these days|btw)\W+)*"
_NOW = r"(?:(?:now|currently|still|mostly|actually|just|also|recently|finally|remotely|full[- ]time) )*"
_AM = rf"(?:(?:'m|'re|am|is|are) |(?<=^)){_NOW}"
_VALUE = (
    r"(?P<value>[^,.;!?()]+?)(?=[,.;!?()]|$| (?:with|since|for|at|as|in|on|near|and|but|because|where|which"
    r"|now|these|last|this|from|after|so|is|to)\b)"
)
_NO_PLACE = r"(?!(?:an?|my|our|his|her|their|fear|hope|constant|the (?:moment|past|country|suburbs|city))\b)"
_FIRM = r"[^,.;]*\b(?:labs?|inc|ltd|llc|gmbh|corp|bank|group|systems|technologies|company|team|department)\b"
_JOBS = (
    "accountant|actor|analyst|architect|baker|barista|bartender|builder|carpenter|cashier|chef|chemist"
    "|cleaner|clerk|consultant"
    r"|"
    "dentist|designer|developer|doctor"
    r"|(?:bus|taxi|truck|lorry|train|delivery) driver|"
    "economist|editor|electrician"
    "|engineer|farmer|firefighter|florist|hairdresser|journalist|lawyer|lecturer|librarian|manager|mechanic"
    "|midwife|nurse|officer|paramedic|pharmacist|photographer|physician|physiotherapist|pilot|plumber"
    "|professor|programmer|psychologist|receptionist|researcher|scientist|secretary|soldier|solicitor"
    "|surgeon|tailor|teacher|technician|therapist|translator|vet|waiter|waitress|welder"
)
_RANKS = (
    "senior|junior|head|chief|lead|trainee|qualified|registered|freelance|full-time|software|web|data|product"
    "|project|graphic|civil|mechanical|electrical|police|school|primary|secondary|high|maths?|history|english"
    "|science|pastry"
)
_SPAN = (
    r"(?:a|an|one|two|three|four"
    r"|five|six|seven|eight|nine|ten|\d+|a few"
    r"|a couple of) (?:more )?(?:day|night|week|month)s?"
)
# Where an imperative can stand. "I always forget my keys" and "don't forget" are no requests.
_ASKING = (
    r"(?:^\W*|[,;:.–—-]\s+|(?<=,) ?(?:so|but|and) |please,? "
    r"|kindly |favou?r and |"
    r"(?<!\bI )(?:can|could|would|will) you "
    r"|(?:want|need|like|ask) you to |(?:rather|prefer) (?:that )?you |you (?:can|should|must|may|could) "
    r"|let's |let us |assistant to )(?:(?:oh|ok|okay|actually|also|and|so|now|just|please|wait|no|hey)\W+)*"
)
_MEMORY = (
    "(?:on (?:record|file)|(?:from|out of|in) (?:your |the |my )?(?:memory|memories|notes|records?|profile"
    "|history|mind|files?))"
)
_TOLD = (
    r"(?:what(?:ever)?|everything|anything|all|the (?:thing|bit|part|stuff)s?) (?:that )?"
    r"(?:(?:I|you)(?:'ve| have| had| just| ever)* (?:said|told|mentioned|shared|wrote|know|stored|saved|noted"
    r"|remember|got|have)|(?=about|regarding))"
)

ENGLISH = Language(
    "English",
    stemmer="english",
    stop_words="EN_PLUS",
    common="(?-i:I)|my|now|the|and|with|of|not|you|your|that|this|it|yes|what|have|user|are|was|for|at",
    filler=(
        "users?|owns?|owned|got|gets?|go(?:es)?|uses?|using|really|quite|pretty|still|usually|always|ever|yet"
        r"|called|named|would|could|i'\w+|\w+'(?:ve|ll|re|d)|it's|that's|cannot|for good|at all|by the way"
        ""
        r"|btw|fyi|im|ive|"
        "oh|well|ok|okay|yes|yeah|sorry|please|sadly|unfortunately|honestly|finally|recently|lately"
        "|as (?:I said|you know|mentioned)|like I said|(?:just )?so you know"
        r"|remember that"
        ""
        "|update|good news|big news|a lot|any"
        r"|(?:a few|a couple of|\w+) (?:day|week|month)s? ago|last (?:week(?:end)?|month|year)|yesterday"
        "|today"
    ),
    numbers=(
        "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:twen|thir|for|fif|six)ty|twice"
    ),
    clause_break=(
        r";\s*|\s+[–—-]\s+|:\s+(?=(?:I|we|my|our)\b)|,\s+(?:(?:and|but|so) )?(?=(?:now )?(?:I|we|my|our"
        r"|it's)\b)"
        rf"|,\s+(?=(?:the )?\w+(?: \w+)? (?:is|are) )(?!wh|that)"
        r""
        rf"|,? (?:but|so|although|though|because(?= (?:I|my|we|our)\b)) |,? and (?=\d+ ?(?:{UNITS}))|"
        r"(?<!^\W*(?!I\b|we\b)(?:my "
        r"|our )?\w+(?: (?-i:\p{Lu})\w+)?),? and (?=(?:now|then|these days|I|we|am|is|have|has|had|took"
        r"|bought|got|went|no longer|\w{3,}ed(?! \w+s\b)|(?:live|work|drive|speak|play|love|like|hate|own"
        r"|take|use|eat|study|keep|only)s?)\b|(?:my|our) (?:\w+ ){1,3}(?:is|are|\w+s) )"
    ),
    list_break=r",? and (?:to )?|, |,? or ",
    pronoun="I ",
    first_person=r"I(?![/.]\w)|i'm|i've|im|my|mine|we|our|me|myself",
    speaker="I|we|im",
    lead_in=(
        r"start\w*|accepted|landed|took|taken|found|earns?|make|officially|actually|today|ended up"
        r""
        r"|completely|settled|permanent"
        r"(?:ly)?|full[- ]time"
        ""
    ),
    not_ended=(
        r"(?:not|never|\w+n't|cannot) (?:\w+ ){0,2}?(?:stop\w*|quit|give|given|gave|sold|left|cancell?ed"
        "|resigned|retired|finished|recovered)|didn't|did not|wasn't|weren't|couldn't"
    ),
    death="died|passed away|put (?:down|to sleep)",
    request=(
        f"{_OPENING}(?:please )?(?:write|give|tell|show|help|explain|suggest|recommend|list|make|create|draft"
        "|plan|find|fix|check|translate|summari[sz]e|rewrite|generate|describe|compare|let me|let's|let us"
        "|excuse|pardon|thanks?(?! to)"
        rf"|delete|remove|erase|take(?= what| into| a look)|consider|send|"
        "book|cancel|I(?: hope| wonder| was wondering"
        r"| see(?=\W*$| what| why| now)| mean it| agree| apologi[sz]e|'ll be right| need (?:you|help|a hand)"
        "| want you|'d like you| would like you| have (?:a|another|one more) (?:quick )?question|'ll (?:try"
        r"|check|think|get back|let you|give it|have a look|take a look)))(?![^.]*\b(?:I(?:'m| am| have|'ve"
        "| live| work)|we(?:'re| are| have)) )"
    ),
    chatter=(
        "good (?:morning|evening|night|day)|(?:that|it) work(?:s|ed)|my bad|be right back|made a (?:typo"
        "|mistake)|the (?:first|second|last|other) (?:one|paragraph|line|option)|(?<='m |am |be )(?:back"
        "|lost)|wait|understand|understood|try|tried|trying|again|think|thought|guess|see|know|knew|mean"
        "|meant|sure|thanks?|thx|ty|appreciate|else|paste|help(?:s|ed|ful)?|question|confused|follow"
        "|makes? sense|wrong|right(?!-)|good|great|fine|nice|cool|perfect|hmm+|hi|hello|hey|bye|goodbye"
        "|cheers|done|ready|later|idea|looks?|moment|minutes?|second|sec|spare|need|want|ask|asking|answer"
        "|say|said|mistake|typo|point|suppose|believe|let|give|gotta|talk|soon|tomorrow|missed|misread"
        "|something|anything|nothing|thing|sounds?|testing|bit|little|rather|keep|private|read (?:that|it"
        "|this)|agree|hang on|hold on|fresh start|misunderstood|clear|explain|check|checking|curious"
        "|wondering|worry|never mind|oops|whoops|ha(?:ha)+|lol|wow|alright|useful|interesting|exactly|enough"
        "|go on"
    ),
    supposed=(
        f"{_OPENING}(?:what if|suppose|supposing|assuming|say) (?:that )?(?:I|we|my) |hypothetically"
        rf"|I wish (?:I|we|my)|{_OPENING}if (?:I|we|my \w+) (?:ever |only )?(?:were|was|had|won|could|got|did"
        r"|\w+ed|.*(?:would|'d)\b)"
        rf"|(?:^|, )were I|"
        r"^had I|(?:would|'d) (?!be (?:grateful|glad"
        "|happy))[^,.]* if (?:I|we) |in my dream|I dream(?:t|ed) (?:that )?I|just kidding|(?:was|am"
        "|'m) (?:only )?joking"
    ),
    fiction=(
        rf"{_ASKING}(?:pretend|role-?\s?play|stay in character|(?:imagine|suppose) (?:that )?(?:I|we"
        "|you[^.]* and I)|act (?:as if|as though|like) (?:I|we)|act out|be my (?:dungeon|game) ?master)"
        f"|(?:{_ASKING}|wanna |want to |can we |shall we )(?:do|start|try|begin|continue|have) (?:an?|some"
        r"|our|the) (?:\S+ ){0,2}(?:role-?\s?play\w*|rp|improv|scene|(?:d&d|dnd|fantasy|text) (?:campaign"
        r"|adventure))|let's (?:say (?:that )?I|play (?:an? |some )?(?:\w+ )?(?:game|pretend|d&d|dnd|dungeons"
        "|rpg|make-believe))"
        rf"|treat me as|(?:speak|talk|answer|writ)\w* in character|"
        "you(?:'re| are) (?:the|my) (?:dm|gm|dungeon master|narrator)"
        r"|^\W*(?:in|for) (?:this|our) (?:\S+ ){0,2}(?:story|game|scene|campaign|role-?\s?play|scenario"
        "|sketch|exercise)(?=,? (?:I(?:'m| am| play)|my character|you))|I(?:'ll| will) (?:(?:be )?(?:speak"
        r"|talk|answer|act|play)\w* as|play (?:the (?:role|part)|an? (?!lot|bit|game|song))|be (?:the"
        r"|an?) [^.]*\byou)|(?:let's|shall we) (?:write|tell|make up|create) an? (?:\w+ )?(?:story|scene"
        r"|tale)|story together|game of (?:d&d|pretend)|you(?:'ll| will)? (?:play|be) (?:the|an?|my) [^.]*\bI"
        "|you(?:'re| are) (?:the|an?|my) [^.]* and I(?:'m| am)|my character(?: is|'s)"
    ),
    fiction_over=(
        "out of character|ooc|in real life|irl|for real|back to (?:reality|real life)|seriously,|joking aside"
        "|(?:end|stop|enough|done with|finish|quit|drop|pause)(?: of)? (?:the |this "
        r"|our )?(?:role-?\s?play\w*|game|story|scene|pretending|act|playing)|(?:game|role-?\s?play"
        "|story)(?:'s| is)? over"
    ),
    second_person="you|your",
    pasting=(
        r"translat\w+|proof-?read|summari[sz]e|re(?:write|phrase|word)|paraphrase|spell-?check|polish this"
        "|(?:correct|fix|check|edit|review|improve|shorten|analy[sz]e|grade|rate|read|answer|reply to"
        "|respond to|explain|continue|look at|look over|tidy(?: up)?|think of|make of) (?:this|these"
        "|the (?:following|grammar|text))|how (?:do|would|can) (?:I|you) (?:say|reply|respond|answer)"
        "|what does this|grammar|(?:here(?:'s| is| are)|this is|got|received|found|below is|forwarding"
        r"|forwarded) (?:\S+ ){0,4}?(?:e-?mail|message|letter|text|post|review|note|article|essay|quote|line"
        "|passage|poem|lyrics|excerpt|ad|dm|chat|conversation|transcript|thread"
        r"|speech|paragraph|novel|story|chapter)s?|(?:this|these) (?:lyrics|poem|verses?)"
        ""
        r"|(?<!\bI )(?:wrote|writes|said|says|texted|posted|e-?mailed|messaged|sent|reads"
        r"|replied)(?: (?:to )?(?:me|us))?(?: this| the following)?(?=[^:\n]{0,20}:)|(?<!(?:remember|note"
        "|know|get|forget|save|store) )(?:this|these|the following|blog|letter|essay"
        r"|article)(?="
        r"(?: [^\s:]+){0,4} ?:)"
        r"|this (?:sentence|paragraph|passage)|sent (?:me )?this|(?:example"
        "|sample|practice) sentences?|fwd|forwarded message|original message"
    ),
    yes=(
        "yes|yeah|yep|yup|indeed|of course|absolutely|definitely|that's right"
        "|(?:correct|sure|right|I (?:am|do|have|can|did))(?=[,.!]|$)"
    ),
    no=(
        "no(?! (?:worries|problem|idea|thanks))|nope|nah|not (?:really|at all|any ?more)"
        "|(?:never|I(?:'m not| am not| do not| don't| haven't| can't))(?=[,.!]|$)"
    ),
    offer=(
        "(?:would|do) you (?:like|want|need)|(?:shall|should|can|may) (?:I|we)|"
        r"did you know|anything else|(?:does"
        "|did|is"
        "|was) (?:that|this|it)|are you (?:sure|ready|there|still there)|how are you|can you (?:tell|give"
        "|share|send)|who are you|make sense|any (?:other|more|further)|help"
    ),
    promise=(
        r"(?:I|we)(?:'ll| will| am going to|'m going to)(?! (?:\w+ )?(?:explain|try|help|need|be|start|assume"
        "|keep|walk|show|give|list|use|do my|note|remember))|(?:I|we)(?:'ve| have| just| promise"
        r"| guarantee)(?! (?:no|an?|to|some))"
        r"|(?:your|the|an?) (?:\S+ ){1,5}(?:will (?:be \w+ed|be sent|visit|call|contact|arrive"
        r""
        "|reach|come|ship|go out)|ha(?:s|ve) been|is (?:confirmed|booked|approved|scheduled|set|on its way))"
        r"|your (?:\w+ ){1,3}is (?:\S+ )?\S*\d\S*|you(?:'ll| will) (?:get|receive|be (?:refunded|credited"
        "|charged|contacted))|you(?:'re| are) booked"
    ),
    subject=(
        rf"{_OPENING}(?:{_MY} (?P<who>(?:[\w-]+ ){{0,2}}?(?:\w+-)?(?:{_PEOPLE})(?:-in-law)?(?:,? "
        r"(?-i:\p{Lu}\p{Ll}+))?)(?! and (?:I|me)\b)(?! (?:\w+ ){1,2}?(?:me (?:on|to|off)|my (?:\w+ )?dos\w+"
        rf"|my \w+ (?:from|to) \d))"
        rf"|(?P<who>(?:{_PEOPLE})(?! \w+ (?:me|my) )|he|"
        rf"she|they|his|her)|(?:a"
        f"|one) (?:of my )?(?P<who>{_PEOPLE})|(?!(?:user|the|it|this|that|home|i|we|now|currently|still|also"
        "|there|who|work|name|job|car|age|no|not|never|just|only|my|our|life"
        r"|favou?rite)\b)(?P<who>(?-i:\p{Lu}\p{Ll}+(?<!ly|ed|s)(?: \p{Lu}\p{Ll}+)?))(?='s| (?:now |just "
        "|also |no longer )?(?:lives|works|drives|moved|has|takes|likes|loves|hates|speaks|quit|sold|stopped"
        r"|left|started|switched|bought|uses|doesn't|is (?:an?|not|allergic|married|\d+)|isn't)\b))"
    ),
    affects_speaker=(
        r"(?<=\w \w+ )(?:me|my)|^they|(?:doctor|gp|nurse|landlord|landlady)(?=.* (?:to|on) \W?\d)"
    ),
    habitual=r"(?:every|each|most|all) \w+|daily|weekly|regularly|often|(?:once|twice) a \w+|on \w+days",
    only_one=(
        f"{_ONE_PERSON}|parents|favou?rite|preferred|main|name|surname|nickname|address|e-?mail|phone|mobile"
        "|bank|birthday|post ?code|zip|salary|rent|budget|weight|height|size|age|time ?zone|pronouns|password"
        "|pin|blood (?:group|type)|title|employer|major|dose|dosage|deadline|provider|insurer|username"
    ),
    slot=(
        rf"{_OPENING}(?:{_MY} |the (?=.*\b(?:now|new|days)\b)|(?=favou?rite))(?P<slot>[^,.;]{{2,40}}?)(?: is"
        r"| are|'s(?= now| an? | \d)|(?: has| have| was)?(?: been)? (?:changed|moved|gone up|gone down"
        "|went up|went down|risen|dropped) to) (?P<value>[^,;!?]+)"
        rf"|(?:changed|switched|moved|updated|pushed|postponed|rescheduled) (?:{_MY}|the) (?P<slot>"
        f"[^,.;]{{2,40}}?) to (?P<value>[^,;!?]+)|(?:have|got"
        r"|has) a new (?P<slot>[\w ]{2,30}?)(?: now)?(?:[,:]| called| named) (?P<value>[^,;!?]+)"
        r"|^(?P<value>(?-i:\p{Lu})[\w ]{1,25}?) (?:is|has become"
        f"|took over as) {_NOW}{_MY} (?P<slot>[^,.;]+)"
    ),
    attributes={
        "home": (
            f"(?:(?:lives?|living|resides?|residing|based|settled|(?:have|has|'ve) lived) {_NOW}(?:in|at)"
            "|(?:moved|relocated|emigrated)(?: house| home| flat| back| over| out| up| down"
            f"| abroad)* to(?!{_FIRM})|(?:my|our) (?:new )?(?:flat|apartment|house|home"
            "|place) (?:is )?(?:now )?in|home(?: town)?(?: for me| these days)? is(?: now)?|(?:rents?|own"
            "|bought) an? (?:flat|apartment|house|room) in|(?:'m|am|'re"
            rf"|are) (?:now )?in(?= \w+(?: \w+)? (?:these days|for good)\b)) {_NO_PLACE}{_VALUE}"
            r"|^(?P<value>[\w ]+?) is (?:now )?(?:my |our )?(?:new )?home"
        ),
        "employer": (
            f"(?:(?:works?|working|employed) {_NOW}(?:as [^,.;]+? )?(?:at|for|by)|(?:job|position"
            "|role) (?:is )?(?:at|with)"
            rf""
            rf"|employer is|hired by|"
            rf""
            "jumped ship to|(?:'m|am) (?:now )?(?:at"
            rf"|with)(?= (?-i:\p{{Lu}})\w+(?: \w+)? (?:now|these days|as an?)\b)|(?:{_JOBS}) (?:at|for)"
            f"|(?:started|joined)(?: at)?(?={_FIRM})|started at|(?:moved|switched)(?: jobs)? to(?={_FIRM})"
            r"|jobs to) (?!home|night|weekends?|(?:\w+ )?(?:hours|days|years)|\d|myself|the (?:moment"
            rf"|weekend)){_VALUE}|^(?P<value>[\w ]+?) (?:is my (?:new )?employer|(?:has )?hired me)"
        ),
        "job": (
            rf"(?:(?:works?|working|employed|job|living|started|retrained|career)(?: at [^,.;]+?)? {_NOW}as"
            rf"|(?:job|profession|occupation) is(?! at)|promoted to) {_VALUE}"
            rf"|(?:{_AM}|became |become )an? "
            rf"(?P<value>(?:(?:{_RANKS}) )*(?:{_JOBS}))"
            rf""
        ),
        "car": (
            rf"(?:drives?|driving|car (?:these days |now )?is) {_NOW}an? (?=(?:\w+ )?(?:{CARS}|(?-i:\p{{Lu}})"
            f"|van|car|truck|hybrid|electric)){_VALUE}|(?:switched|upgraded|changed|traded|swapped"
            f"|replaced)[^,.]* (?:to|for|with) an? (?P<value>{CARS})|(?:have|has|owns?|got|bought|my)(?: an?"
            rf"| new| old)* (?P<value>(?:{CARS})\b)(?=.*\b(?:now|instead)\b)"
        ),
        "phone": (
            "(?:uses?|using|have|has|owns?|phone is|phone's|to|got|for|on)(?: an?| the| new| now| google"
            f"| samsung)* (?P<value>{PHONES})"
        ),
        "name": rf"(?:(?<=(?:^|my |user's ))name(?: is|'s)|call me|go(?:es)? by|changed my name to) {_VALUE}",
        "age": rf"(?:{_AM}|turned )(?P<value>\d\d?)(?: years? old|(?=[.!,]|$| now| today| last))",
        "marital status": (
            f"(?:{_AM}|got {_NOW}|been )(?:happily |newly )?(?P<value>single|married|engaged|divorced|widowed"
            "|separated)(?![- ](?:mum|mom|mother|dad|father|parent|minded|in))"
        ),
        "diet": (
            f"(?:{_AM}|went |gone |became |become |turned )(?:an? |fully |strictly )?(?P<value>vegan"
            "|vegetarian|pescatarian)"
        ),
    },
    nouns={
        "home": r"where I live|(?<!work |office |e-?mail |ip )address|home ?town|location|city|home",
        "employer": "where I work|employer|workplace|job|company|work(?! address| phone| e-?mail)",
        "job": "job|profession|occupation|career|what I do|work(?! address| phone| e-?mail)",
        "car": "car",
        "phone": "phone(?! number)",
        "name": "name",
        "age": "age|how old I am",
        "marital status": "marriage|marital status",
        "diet": "diet",
    },
    several=(
        r"allerg\w+|intoleran\w+|speaks?|plays?|takes?(?! the)|taking|learn\w*|stud(?:y|ies|ying)|collects?"
        r"|reads?|reading|watch\w*|likes?|loves?|enjoys?|suffers?|diagnos\w+|afraid|grows?|keeps?|knows?"
        "|volunteers?|follows?|hobb(?:y|ies)|orders?|tickets?|invoices?|appointments?|meetings?|flights?"
        r"|exams?|goals?|projects?|medic\w+|bookings?|parcels?|cards?|accounts?|polic(?:y|ies)|claims?|cases?"
        "|rooms?|pets?|languages?|class(?:es)?"
    ),
    measure=(
        f"{UNITS}|units|milligrams?|pounds|stone|euros?|dollars?|[$€£]"
        rf"|children"
        f"|kids|hours|times"
        "|days|(?:a|per|every) (?:day|week|month|year)|earns?|weighs?"
    ),
    dosing=(
        "tak(?:e|es|ing)|dos(?:e|age)|raised|upped|increased|lowered|reduced|doubled|cut|dropped|put|went"
        r"|gone|doctor|gp|prescri\w+|daily|(?:a|per|every|each) day|make|supposed"
    ),
    reminder=r"(?:don't|do not|never) forget(?: that|:)?|(?:in case|unless) I (?:haven't|didn't) \w+(?: it)?",
    negation=r"not|never|no|\w+n't|cannot|dont|cant|neither|nor",
    ending=(
        ""
        r"no longer|no more|(?<=(?:not|n'?t|never|\bno)\b.*)any ?(?:more|longer)|"
        "(?<!(?:am|is|are|'m|get|got|be) )used to|stopped(?! by| at"
        r"| to)|quit|(?:gave|given) (?:up|away)(?: on)?|sold|left(?= (?:(?-i:\p{Lu})|(?:my|the) (?:job"
        "|company|firm|husband|wife|partner|band|club|team|church)))|dropped(?= out"
        r"| \w+(?: \w+)? (?:to \w+ the|for|and)\b)|cancell?ed|got(?:ten)? rid of|cut out|moved (?:out of"
        "|away from)|resigned(?: from)?|retired(?: from| as)?|(?:was|got|been) (?:fired|laid off"
        "|let go)(?: from| by)?"
        r"|lost(?= my (?:\w+ )?(?:job|licen[cs]e))|"
        "died|passed away|put (?:down|to sleep)"
        "|broke(?:n)? up(?: with)?|split up(?: with)?|recovered from|outgr[eo]wn?|(?:'m|am|is|came|come) off"
        "|done with|finished(?: with)?|rehomed|ended(?! up)|closed(?= [^,.]*(?:account|business|shop))"
        "|paid off|scrapped|ditched|(?:is|are) (?:gone|over)|has healed|cleared up"
    ),
    replaced=(
        "(?<=(?:moved|switched|changed|relocated|upgraded|went|gone|raised|increased|lowered|reduced|upped"
        r"|cut)(?: \w+){0,5} )from (?P<old>[^,.;]+?)(?= to )|(?<=(?:traded|swapped|exchanged"
        "|replaced)(?: in)? )(?P<old>[^,.;]+?)(?= (?:for|with) )|(?:instead of|rather than|in place of"
        "|, not(?! (?:that|to|sure|because|only))) (?P<old>[^,.;]+)|(?<=found )(?P<old>[^,.;]+?) a new home"
        r"|(?<=\bleft )(?P<old>[^,.;]+?)(?= for (?!good))"
    ),
    reason=(
        r"because|since|due to|as it|when|after (?:I|my|the|\w+ years)|on (?:my|the) \w+'s|last|ago"
        "|to (?:save|focus|play|learn)|for good"
    ),
    condition=(
        r"after|before|at (?:night|work|home)|on (?:week\w+|\w+days)|in the|during|unless|except|without"
        "|as (?:much|often)"
    ),
    likes=(
        "likes?|lov(?:e|es|ing)|enjoys?|enjoying|adores?|fond of|fan of|keen on|crazy about|(?<=(?:'m|am|is"
        "|really) )into|delicious"
    ),
    dislikes=(
        "hates?|dislikes?|detests?|loathes?|despises?|(?:can't|cannot|can no longer) (?:stand|bear|stomach)"
        r"|(?:sick|tired) of|"
        r"(?:gone|went) (?:right )?off|lost (?:all )?interest in|"
        r"fed up with|bored (?:of|with)|bores me|disgust\w+|revolting"
        "|awful|gross|boring"
    ),
    unsettled=(
        r"as an? (?:child|kid|teen\w*|student|boy|girl)|when (?:I|we) (?:was|were)|back (?:in|then|when)"
        r"|years ago|growing up|grew up|in (?:19|20)\d\d|in (?:my (?:youth|childhood|\w+ies)|college"
        "|the past)|formerly|previously|originally|before that|(?:my|our) (?:first|previous|former|childhood)"
        r"|once (?:\w+ed|had|was)|will|\w+'ll|going to|about to|(?:plan\w*|want\w*|hop\w+|like|love|need\w*"
        r"|tr(?:y|ying|ied)|intend\w*|dream\w*|thinking|considering|ought) (?:to|of|about|on)|considering"
        r"|might|maybe|perhaps|may|should|would|\w+'d|almost|nearly|next (?:week|month|year)|some ?day"
        "|one day|soon|until|till|temporarily|for now|for the (?:summer|winter|weekend|week|month|time being"
        f"|next)"
        rf"|(?<!(?:been|'ve|have|has) .*)for {_SPAN}|(?:this|the) trip|loaner|on (?:holiday"
        f"|vacation|a trip)|visiting|staying|while|rental|borrowed|sometimes"
        "|occasionally|for lent|born|raised in"
    ),
    once=(
        "today|tonight|yesterday|tomorrow|last night|this (?:morning|afternoon|evening|week|weekend|month"
        "|time|once)|right now"
    ),
    event=(
        r"(?<!(?:am|is|are|'m|'re) )"
        r"(?!called|named)\w{2,}[^e\W]ed|bought"
        r"|paid|spent|ran|got|took|went|had|was|were|made|won"
        ""
        r"|lost|ate|sent|did|left(?!-)|met|saw|gave|brought|found|told|broke|forgot|kept"
        ""
    ),
    also=(
        "also|too|as well|another|second|other|additionally|in addition|on the side|part-time|weekends?"
        "|besides|both"
    ),
    now=(
        "now|these days|nowadays|currently|current|actually|instead|again"
        r"|lately|from now on|turns out|after all|as of|since the|"
        "no longer"
        "|any ?more|new"
    ),
    switch=(
        "switch(?:ed)?|settled in(?:to)?|changed|replaced|traded|swapped|upgraded|moved|relocated|retrained"
        "|became|become|promoted|raised|increased|upped|lowered|reduced|rescheduled|postponed|pushed|turned"
        "|went (?:up|down|vegan|vegetarian)|gone (?:up|down)|new job|my new|got (?:married|engaged|divorced)"
        "|(?:started|joined)(?= (?:at|as|a new|work))|my only|I meant|correction|make that|misspoke|typo"
        "|mistyped|(?:took|taken) over|overtaken|doubled|halved|bumped|a different|a new|moved in|jumped ship"
        "|hired me|(?:up|down|back|grown|grew|risen|rose|dropped|fallen|fell|shrunk|cut|rise"
        r"|raise) (?:\w+ ){0,3}?(?:to|I earn) [$€£]?\d[\d.,]*\w*|(?:up|down) to|\w+ed (?:the|my|our"
        r"|it) (?:\w+ ){0,3}to [$€£]?\d[\d.,]*\w*|reset|reassigned|from here on"
    ),
    until=(
        f""
        rf"(?:until|till) (?P<end>"
        f"[^,.;]+)|for (?:the next |another )(?P<end>(?:{_SPAN}|week|month))"
    ),
    months=(
        *("january|jan", "february|feb", "march", "april|apr", "may", "june"),
        *("july", "august|aug", "september|sept?", "october|oct", "november|nov", "december|dec"),
    ),
    forget=(
        f"{_ASKING}(?:(?:forget|disregard|unlearn|unsave|scratch|strike|stop (?:remembering|storing|tracking"
        "|keeping track of)|no need to (?:remember|store|save|keep)|(?:do not|don't) (?:keep|make) a (?:note"
        r"|record) of|(?:do not|don't|didn't) hold on to|reset(?= your))(?! (?:it,? )?not\b|-| (?:to"
        r"|the) (?!\w+ I))|forget(?= the)|(?:do not|don't|never|didn't|not|no longer) (?:remember|store|save"
        "|record|retain|memori[sz]e)|(?:delete|remove|erase|wipe|clear(?: out)?|drop|purge|ignore|discard"
        f"|get rid of|take(?=.*{_MEMORY})|(?:do not|don't|didn't) keep)(?= (?:{_TOLD}|the (?:fact|note|memory"
        r"|info\w*|details?|record)s? |(?:anything|everything|all) (?:to do with|related to|concerning)"
        "|all (?:of )?your memor|(?:that|my|the) (?:last|previous) (?:message|bit|part|thing|remark|one)"
        r"|(?:any|all|every) (?:mention|record|memor|note|info|trace)|your (?:\w+ )?(?:memor|note|record)"
        f"|that I|.*{_MEMORY}))|(?:delete|erase|wipe|(?:do not|don't) keep)(?= (?:that"
        r"|it)\W*(?:please\W*)?$)|(?:delete|erase|wipe|remove"
        r"|clear)(?= (?:all (?:of )?)?my (?:\w+ )?(?:address|number|name|details|data|profile|birthday|salary"
        r"|info(?:rmation)?)\b(?! (?:from|in|on) (?:the|this|my)))|(?:delete|erase"
        r"|wipe)(?= everything\W*$))(?!.* for (?:now|a moment|a second)\b)(?P<topic>.*)|I (?:shouldn't"
        "|should not|should never) have (?:told you|mentioned|shared)(?P<topic>.*)|(?:don't"
        "|do not) want you (?:to (?:remember|store|keep|know|save)|remembering|storing|keeping)(?P<topic>.*)"
        f"|want (?P<topic>.*?) (?:gone|removed) {_MEMORY}|I take (?:that|it) back(?P<topic>)|(?:that"
        "|this)(?:'s| is| was) off the record(?P<topic>)|I (?:shouldn't|should not) have said(?P<topic>.*)"
        "|(?:want|like|need) (?P<topic>.*?) (?:deleted|erased|forgotten|wiped)|(?:don't"
        "|do not) want (?P<topic>.*?) (?:kept|stored|saved|remembered|on record)|I (?:take back"
        r"|retract)(?P<topic>.*)|^\W*(?P<topic>what I (?:said|told you).*?),? (?:was|is)(?: never true"
        "| not true|n't true| a lie| false| wrong)|pretend (?:that )?I (?:never|didn't) (?:said|say|told|tell"
        r"|mention\w*)(?P<topic>.*)"
    ),
    forget_filler=(
        rf"{_MEMORY}|told|tell|said|say|mention\w*|shared|wrote|know|stored|saved|noted|remember|memor(?:y"
        "|ies)|facts?|notes?|details?|info(?:rmation)?|records?|trace|things?|stuff|bit|part|regarding"
        "|concerning|earlier|ever|far|before|previous|last|message|whatever|everything|anything|every|mistake"
        "|entirely|completely|altogether|whole"
        rf"|data|profile|related|"
        "thanks|never mind|conversations?|chats?|learned"
        "|start (?:over|afresh|fresh)|from"
    ),
    everything=r"everything|all|anything|your (?:whole |entire )?memory"
    r""
    r"|my (?:data|profile)"
    r""
    r"",
)
