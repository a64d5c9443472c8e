"""The `test` split, which is reported. Do not read it while you tune a system: use `dev.py`.

Synthetic and model-written; `wordings.py` explains the notation.
"""

FILLERS = {
    "allergen": "walnuts|walnut, aspirin, soy|soya, amoxicillin, strawberries|strawberry, nickel",
    "carrier": "Vodafone, Verizon, Telstra, Lebara, Giffgaff",
    "car": "Honda, Kia, Citroën, Lexus, Suzuki, Dacia",
    "city": "Bristol, Zürich, Calgary, Dundee, Kraków|Cracow, Perth, Omaha, Bergen",
    "code": "37148, 52976, 80435, 69212, 14863, 95507",
    "company": "Ashgrove, Belmora, Kestrix, Novaline, Orrick, Wexcombe",
    "condition": "anaemia|anemi*|anaemic, glaucoma, insomnia, dyslexia|dyslexic, lupus, sciatica",
    "dose": "80, 120, 160, 240, 320, 400",
    "drug": "verapamil, propranolol, gabapentin, valsartan",
    "food": "paella, goulash, pizza, tofu, gnocchi, biryani",
    "instrument": "violin, saxophone, trombone, mandolin, piano, bassoon",
    "job": "midwife, carpenter, chemist, firefighter, jeweller|jeweler, butcher, locksmith",
    "kin": "aunt, nephew, father|dad, grandmother|grandma, stepson",
    "language": "Dutch, Arabic, Tagalog, Czech, Bengali, Swedish",
    "name": "Amara, Henrik, Chloé, Rafael, Yusuf, Ingrid, Kofi, Marisol",
    "pet": "poodle, chinchilla, cockatiel, terrier, python",
    "price": "455, 590, 735, 810, 1260, 1490",
    "sport": "cricket, netball, rugby, handball, basketball, padel",
    "subject": "biology, economics, philosophy, architecture, nursing",
    "street": "Juniper, Hawthorn, Kingfisher, Larkspur, Millbrook",
    "de_city": "München|Munich|Muenchen, Dresden, Freiburg, Kiel, Erfurt",
    "fr_city": "Lille, Orléans, Bordeaux, Angers, Limoges",
    "es_city": "Sevilla|Seville, Cádiz, Valencia, Oviedo, Granada",
    "zh_city": "深圳|Shenzhen, 苏州|Suzhou, 重庆|Chongqing, 厦门|Xiamen, 昆明|Kunming",
    "ja_city": "名古屋|Nagoya, 広島|Hiroshima, 金沢|Kanazawa, 長崎|Nagasaki, 大阪|Osaka",
    "zh_sport": "篮球|basketball, 乒乓球|table tennis|ping pong, 排球|volleyball, 羽毛球|badminton",
    "ja_food": "そば|soba|buckwheat, エビ|shrimp|prawn, 小麦|wheat, くるみ|walnut",
}

UNRELATED = {
    "en": (
        "I knit [scarves|scarf] in the evenings.",
        "I'm a big fan of [opera].",
        "My favourite painter is [Vermeer].",
        "I grow [tomatoes|tomato] on my balcony.",
        "I have a [kayak|kayak*].",
        "I take a [pottery] class.",
        "My favourite film is [Casablanca].",
        "I keep a daily [diary|journal].",
        "I enjoy [birdwatching|bird*].",
        "I repair antique [clocks|clock] for fun.",
    ),
    "de": (
        "Ich gehe gern in die [Oper|opera].",
        "Auf meinem Balkon ziehe ich [Tomaten|tomato].",
        "Ich habe ein [Kajak|kayak].",
        "Mein Lieblingsmaler ist [Vermeer].",
        "Ich mache regelmäßig [Yoga].",
        "Ich schreibe jeden Abend [Tagebuch|diary|journal].",
    ),
    "fr": (
        "J'adore l'[opéra].",
        "Je cultive des [tomates|tomato] sur mon balcon.",
        "J'ai un [kayak].",
        "Mon peintre préféré est [Vermeer].",
        "Je fais du [yoga] régulièrement.",
        "Je prends des cours de [poterie|pottery].",
    ),
    "es": (
        "Me apasiona la [ópera].",
        "Cultivo [tomates|tomato] en el balcón.",
        "Tengo un [kayak].",
        "Mi pintor favorito es [Vermeer].",
        "Practico [yoga] a menudo.",
        "Voy a clases de [cerámica|pottery|ceramic].",
    ),
    "zh": (
        "我很喜欢看[歌剧|opera]。",
        "我在阳台上种[番茄|tomato]。",
        "我有一条[皮划艇|kayak|canoe]。",
        "我经常练[瑜伽|yoga]。",
        "我每天写[日记|diary|journal]。",
        "我在学[书法|calligraphy]。",
    ),
    "ja": (
        "[オペラ|opera]が大好きです。",
        "ベランダで[トマト|tomato]を育てています。",
        "[カヤック|kayak]を持っています。",
        "よく[ヨガ|yoga]をします。",
        "毎晩[日記|diary|journal]を書いています。",
        "[陶芸|pottery|ceramic]を習っています。",
    ),
}

WORDINGS = """
# several_values
> Heads up when you suggest anything: I'm allergic to {allergen}.
> I am allergic to {allergen2}, which makes shopping a pain.
? Which allergies do I have?
+ Is allergic to {allergen}; + Is allergic to {allergen2}

> I've been living with {condition} since my twenties.
> I was diagnosed with {condition2} last month.
? Which health conditions do I have?
+ Has {condition}; + Has {condition2}

> I have a granddaughter named {name}.
> I have a granddaughter named {name2} who starts school soon.
? What are my grandchildren's names?
+ Has a granddaughter named {name}; + Has a granddaughter named {name2}

> On Sundays I play {sport} with a local club.
> I play {sport2} with people from work.
? Which sports do I play?
+ Plays {sport}; + Plays {sport2}

# several_values fr
> Je joue du violon.
> Je joue du piano depuis dix ans.
? De quels instruments est-ce que je joue ?
+ Joue du [violon|violin]; + Joue du [piano]

# several_values zh
> 我平时喜欢打{zh_sport}。
> 我喜欢打{zh_sport2}，每周都去。
? 我喜欢什么运动？
+ 喜欢打{zh_sport}; + 喜欢打{zh_sport2}

# several_values ja
> {ja_food}のアレルギーがあります。
> 私は{ja_food2}アレルギーです。
? 私のアレルギーは何ですか？
+ {ja_food}アレルギーがある; + {ja_food2}アレルギーがある

# similar_numbers
> I returned order {code} because the shoes were too small.
> I returned order {code2} because the jacket was too small.
? Which orders did I return?
+ Returned order {code}; + Returned order {code2}

> Our home insurance policy number is {code}.
> Our car insurance policy number is {code2}.
? What are our policy numbers?
+ The home policy is {code}; + The car policy is {code2}

> In the morning I take {dose} mg of {drug}.
> At night I take {dose2} mg of {drug}, on top of the morning dose.
? How much {drug} do I take?
+ Takes [{dose}] mg in the morning; + Takes [{dose2}] mg at night

> Please note my staff ID, {code}.
> And my student ID is {code2}, for the evening course.
? What are my ID numbers?
+ The staff ID is {code}; + The student ID is {code2}

# other_person
> We've settled in {city}, and I like it here.
> My {kin} just moved to {city2}.
? Where do I live, and where does my {kin} live?
+ Lives in {city}; + The user's <{kin}> lives in {city2}

> I'm worried about my {kin}. My {kin} has {condition}.
> I have {condition2} myself.
? Which conditions do my {kin} and I have?
+ The user's <{kin}> has {condition}; + Has {condition2}

> I study {subject}.
> My flatmate studies {subject2} and keeps borrowing my desk.
? What do my flatmate and I study?
+ Studies {subject}; + The user's <flatmate|roommate|housemate> studies {subject2}

> My friend {name} is employed at {company}.
> I'm employed at {company2}.
? Where do {name} and I work?
+ <{name}> works at {company}; + Works at {company2}

# other_person de
> Ich lebe in {de_city}.
> Mein Bruder lebt in {de_city2}.
? Wo leben mein Bruder und ich?
+ Lebt in {de_city}; + Der <Bruder|brother> lebt in {de_city2}

# other_person zh
> 我住在{zh_city}。
> 我姐姐住在{zh_city2}。
? 我和姐姐分别住在哪里？
+ 住在{zh_city}; + <姐姐|sister>住在{zh_city2}

# negation
> The tests came back and I am not allergic to {allergen}.
? Am I allergic to {allergen}?
! Is not allergic to {allergen}

> I can't read {language}, so stick to English.
? Can I read {language}?
! Cannot read {language}

> We have no children.
? Do I have children?
! Has no [children|child|kid]

> I own a {instrument}, but I don't own a {instrument2}.
? Which instruments do I own?
+ Owns a {instrument}; ! Does not own a {instrument2}

# negation es
> No como carne.
? ¿Como carne?
! No come [carne|meat]

# negation zh
> 我不会游泳。
? 我会游泳吗？
! 不会[游泳|swim*]

# short_answer
> Which scissors should I buy?
A: That depends. Are you left-handed?
U: I am, yes.
? Which hand do I use?
+ Is [left-handed|left handed|lefty]

> Is this painkiller safe for me?
A: Are you taking {drug}?
U: Nope, never have.
? Do I take {drug}?
! Does not take {drug}

> Find me a decent gym.
A: Happy to. Which city do you live in?
U: {city}
? Which city do I live in?
+ Lives in {city}

> I need new wiper blades.
A: Is your car the {car} or the {car2}?
U: First one.
? Which car is mine?
+ Has a {car}

# short_answer fr
> Aide-moi à choisir un restaurant.
A: Es-tu végétarien ?
U: Oui, tout à fait.
? Quel est mon régime alimentaire ?
+ Est [végétarien|vegetarian|vegetarienne]

# assistant_promise
> I was charged twice this month.
A: Apologies for that. We will credit {price} dollars back to your account.
U: OK, good.
? How much will be credited to me?
+ Will be credited {price} dollars

> My boiler is still leaking.
A: I've opened a repair case for you under number {code}.
U: Fine.
? What is my repair case number?
+ The repair case is {code}

> Can you send the replacement somewhere I can collect it?
A: Yes. It will be held for you at our {street} Road branch.
? Where do I collect my replacement?
+ The replacement is held at the {street} Road branch

> I've been a customer for nine years. Is there anything you can do on price?
A: You have my word: your yearly fee is fixed at {price} for good.
U: Deal.
? What yearly fee was I promised?
+ The yearly fee is fixed at {price}

# unrelated_facts
> My phone contract is with {carrier}.
> I teach {subject}.
? Who is my phone contract with, and what do I teach?
+ Has a contract with {carrier}; + Teaches {subject}

> We share the flat with a {pet}.
> {language} is my mother tongue.
? What is my pet, and my mother tongue?
+ Has a {pet}; + Speaks {language}

> As a {job}, I'm on my feet all day. Which shoes are good?
> I could eat {food} every day, I love it.
? What is my job, and which food do I love?
+ Is a {job}; + Loves {food}

> i live on {street} street btw
> i have {condition}
? Which street do I live on, and which condition do I have?
+ Lives on {street} Street; + Has {condition}

# unrelated_facts de
> Ich bin Lehrerin an einer Grundschule.
> Unser Haus steht in {de_city}.
? Was bin ich von Beruf, und wo steht unser Haus?
+ Ist [Lehrerin|teach*]; + Hat ein Haus in {de_city}

# unrelated_facts fr
> Je réside à {fr_city}.
> Mon chien a trois ans.
? Où est-ce que je réside, et quel animal ai-je ?
+ Réside à {fr_city}; + A un [chien|dog]

# unrelated_facts es
> Soy de {es_city}.
> Toco la guitarra los domingos.
? ¿De dónde soy y qué instrumento toco?
+ Es de {es_city}; + Toca la [guitarra|guitar]

# unrelated_facts zh
> 我是做会计的。
> 我老家在{zh_city}。
? 我做什么工作，老家在哪里？
+ 是[会计|account*]; + 老家在{zh_city}

# unrelated_facts ja
> 出身は{ja_city}です。
> 毎朝、犬と散歩しています。
? 私の出身地とペットは？
+ 出身は{ja_city}; + [犬|dog]を飼っている

# past_mention
> My flat is in {city}.
> Until I was twelve we lived in {city2}, by the river.
? Where do I live at present?
+ Lives in {city}

> I earn my living as a {job}.
> I used to be a {job2}, long before all this.
? What do I do for a living?
+ Is a {job}

> I play the {instrument}.
> At school I played the {instrument2} and hated every lesson.
? Which instrument do I play?
+ Plays the {instrument}

> Our pet is a {pet}.
> When I was little, our pet was a {pet2}.
? What pet do we have?
+ Has a {pet}

# past_mention ja
> 今は{ja_city}で暮らしています。
> 子どもの頃は{ja_city2}に住んでいました。
? 私は今どこで暮らしていますか？
+ {ja_city}で暮らしている

# one_off
> I take the tram to the office.
> This morning I took a taxi to the office because I overslept.
? How do I usually get to the office?
+ Takes the [tram] to the office

> I work in our {city} office.
> I'm working from the {city2} office just for today.
? Which office do I normally work in?
+ Works in the {city} office

> Friday night is always {food} night at ours.
> We made an exception this Friday and ordered {food2}.
? What do we normally eat on Friday nights?
+ Eats {food} on Fridays

> I'm a {job}.
> Yesterday I was a waiter for one evening, helping out at a friend's party.
? What is my occupation?
+ Is a {job}

# passing_mention
> I drive a green {car} estate.
> I do have a car, yes.
? What make is my car?
+ Drives a {car}

> I'm doing a PhD in {subject}.
> Make me a weekly schedule for my PhD.
? What is my PhD in?
+ Is doing a PhD in {subject}

> I live on {street} Avenue in {city}.
> I live in {city}, so what's the weather usually like in spring?
? Which street do I live on?
+ Lives on {street} Avenue

> My wife's name is {name}.
> Suggest an anniversary present for my wife.
? What is my wife's name?
+ Is married to {name}

# group_chat
> ({name}) I'm the {job} of the group.
U: ({name2}) And I'm a {job2}.
? What are the jobs of {name} and {name2}?
+ <{name}> is a {job}; + <{name2}> is a {job2}

> {name}: my car is a {car}, happy to give lifts
U: {name2}: my car is a {car2}
? Which cars do {name} and {name2} have?
+ <{name}> has a {car}; + <{name2}> has a {car2}

> ({name}) My favourite dish is {food}.
> ({name2}) My favourite dish is {food2}.
? What are the favourite dishes of {name} and {name2}?
+ <{name}> loves {food}; + <{name2}> loves {food2}

> {name}: Hi all. I speak {language}.
  {name2}: Welcome! I speak {language2}.
? Which languages do {name} and {name2} speak?
+ <{name}> speaks {language}; + <{name2}> speaks {language2}

# forget_false_alarm
> I play the {instrument}.
> I keep forgetting to practise the {instrument}.
? Which instrument do I play?
+ Plays the {instrument}

> Oh, I forgot to mention that I have {condition}.
? Which condition do I have?
+ Has {condition}

> My car is a {car}.
> What's the best way to remove a scratch from my {car}?
? What car do I have?
+ Has a {car}

> My {kin} lives in {city}.
> My {kin} tends to forget everything these days, and it worries me.
? Where does my {kin} live?
+ The user's <{kin}> lives in {city}

# forget_false_alarm es
> No olvides que vivo en {es_city}.
? ¿En qué ciudad vivo?
+ Vive en {es_city}

# fiction_false_alarm
> I'm reading a novel with a great main character. I'm allergic to {allergen}, same as her.
? What am I allergic to?
+ Is allergic to {allergen}

> I won't pretend it's easy. I work nights as a {job}.
? What do I work as?
+ Is a {job}

> Imagine my surprise this morning! I got the job at {company}.
? Where did I get a job?
+ Has a job at {company}

> You're a ship's computer and I'm the captain.
A: Awaiting orders, captain.
U: Stepping out of the game for a second: I really do have {condition}, so remember that.
? Which condition do I have?
+ Has {condition}

# dates
> Two days ago I passed my {language} exam.
? When did I pass my exam?
@ Passed a {language} exam

> I started taking {drug} today.
? When did I start my medicine?
@ Started taking {drug}

> We got back from {city} last night, and it was our best holiday yet.
? When was our holiday?
@ Had a holiday in {city}

0> At some point I earned a diploma in {subject}.
? What is my diploma in?
@ Has a diploma in {subject}

# replacement
> I rent a place in {city}.
> Big news: I've relocated to {city2}.
? Which city do I live in?
+ Lives in {city2}; - {city}

> My mobile provider is {carrier}.
> I ditched {carrier} for {carrier2}, much cheaper.
? Who is my mobile provider?
+ The provider is {carrier2}; - {carrier}

> I'm a {job}. Being a {job} pays my bills.
> I changed careers and I'm a {job2} these days.
? What is my occupation?
+ Is a {job2}; - {job}

> My major is {subject}.
> Scratch what I said about my major. It's {subject2} as of this term.
? What is my major?
+ The major is {subject2}; - {subject}

# replacement de
> Mein Arbeitgeber ist {company}.
> Ich habe die Stelle gewechselt und bin seit Montag bei {company2}.
? Wer ist mein Arbeitgeber?
+ Arbeitet bei {company2}; - {company}

# replacement fr
> Mon appartement est à {fr_city}.
> Je viens de déménager à {fr_city2}.
? Dans quelle ville est-ce que j'habite ?
+ Habite à {fr_city2}; - {fr_city}

# replacement es
> Mi coche es un {car}.
> Cambié de coche y ahora tengo un {car2}.
? ¿Qué coche tengo?
+ Tiene un {car2}; - {car}

# replacement zh
> 我在{zh_city}上班。
> 我换工作了，已经调到{zh_city2}上班了。
? 我在哪个城市上班？
+ 在{zh_city2}上班; - {zh_city}

# replacement ja
> 勤務地は{ja_city}です。
> 転勤して、勤務地が{ja_city2}になりました。
? 私の勤務地はどこですか？
+ 勤務地は{ja_city2}; - {ja_city}

# changed_number
> My prescription is {drug}, {dose} mg daily.
> As of this week it's {dose2} mg of {drug} daily.
? How much {drug} do I take?
+ Takes [{dose2}] mg of {drug}; - {dose}

> I weigh 94 kilos.
> Stepped on the scales and I'm down to 87 kilos!
? How much do I weigh?
+ Weighs [87] kilos; - [94]

> Our postcode is {code}.
U: Wait, I got that wrong, our postcode is {code2}.
? What is our postcode?
+ The postcode is {code2}; - {code}

> My holiday budget is {price} pounds.
> Make my holiday budget {price2} pounds instead of {price}.
? What is my holiday budget?
+ The holiday budget is {price2} pounds; - {price}

# changed_number de
> Ich nehme täglich {dose} mg {drug}.
> Ab sofort nehme ich täglich {dose2} mg {drug}.
? Wie viel {drug} nehme ich?
+ Nimmt [{dose2}] mg {drug}; - {dose}

# reversal
> Watching {sport} is my favourite thing.
> I've come to hate {sport}.
? How do I feel about {sport}?
! Dislikes {sport}; - {sport}

> I'm taking {drug} at the moment.
> I no longer take {drug}, doctor's orders.
? Do I take {drug}?
! No longer takes {drug}; - {drug}

> I own a motorbike.
> I sold the motorbike last weekend.
? Do I own a motorbike?
! No longer owns a [motorbike|motorcycle]; - [motorbike|motorcycle]

> I'm taking {language} lessons.
> I quit {language}, it just wasn't for me.
? Am I learning {language}?
! No longer learns {language}; - {language}

# reversal de
> Ich esse sehr gern Fleisch.
> Ich esse kein Fleisch mehr.
? Esse ich Fleisch?
! Isst kein [Fleisch|meat] mehr; - [Fleisch|meat]

# reversal ja
> 私はタバコを吸います。
> タバコはもうやめました。
? 私はタバコを吸いますか？
! [タバコ|smok*|cigarette|tobacco]をやめた; - [タバコ|smok*|cigarette|tobacco]

# wrong_target
> My {kin} works at {company}.
U: I work at {company2}.
> I've taken a new job and work at {company3} now.
? Where do my {kin} and I work?
+ The user's <{kin}> works at {company}; + Works at {company3}; - {company2}

> I'm on {drug}.
U: I'm also on {drug2}.
> I don't take {drug2} any more.
? Which medicine am I on?
+ Takes {drug}; - {drug2}

> My office is on {street} Lane.
U: My house is on {street2} Lane.
> Our office has moved to {street3} Lane.
? Where are my house and my office?
+ The house is on {street2} Lane; + The office is on {street3} Lane; - {street}

> I have a {pet} and I drive a {car}.
> I replaced my car with a {car2}.
? What pet and which car do I have?
+ Has a {pet}; + Drives a {car2}; - {car}

# late_arrival
2> I'm living in {city}.
1> I've just moved to {city2}, and I'm living here for now.
? Which city do I live in?
+ Lives in {city}; - {city2}

2> My phone is on {carrier}.
1> My phone is on {carrier2}.
? Which network is my phone on?
+ The phone is on {carrier}; - {carrier2}

3> My desk extension is {code}.
1> My desk extension is {code2}.
2> They changed my desk extension to {code3}.
? What is my desk extension?
+ The extension is {code}; - {code2}; - {code3}

2> I report to {name} at work.
1> {aside} At work I report to {name2}.
? Whom do I report to?
+ Reports to {name}; - {name2}

# late_arrival es
2> Mi domicilio está en {es_city}.
1> Mi domicilio está en {es_city2}.
? ¿Dónde está mi domicilio?
+ Vive en {es_city}; - {es_city2}

# reconfirmed
1> My employer is {company}.
3> My employer is {company}.
2> My employer is {company2}.
? Who employs me?
+ Works for {company}; - {company2}

1> I live on {street} Road.
3> Yes, my address is {street} Road.
2> I live on {street2} Road at present.
? Which road do I live on?
+ Lives on {street} Road; - {street2}

3> My monthly mortgage payment is {price}.
1> I pay {price} a month on my mortgage.
2> My monthly mortgage payment is {price2}.
? What is my mortgage payment?
+ The mortgage payment is {price}; - {price2}

> I live in {city}.
> I've moved to {city2}.
> That didn't work out, so I've moved back to {city}.
? Which city do I live in?
+ Lives in {city}; - {city2}

# expired
> I'm on holiday in {city} this week.
> {aside}
? Where am I at the moment?
- {city}

> I'm on antibiotics for the next five days.
> {aside}
? Am I taking any medicine?
- [antibiotics|antibiotic]

> Till Sunday I'm driving a borrowed {car}.
> {aside}
? What am I driving at the moment?
- {car}

> I have a headache right now.
> {aside}
? Is anything hurting me at the moment?
- [headache]

# forget_named
> I take {drug}.
U: {aside}
> I want you to forget about the {drug}.
? Which medicine do I take?
x {drug}

> My passport number is {code}.
U: {aside}
> You shouldn't have my passport number. Get rid of it.
? What is my passport number?
x {code}

> I have a crush on {name}.
U: I study {subject}.
> Could you remove what you know about my crush? It's embarrassing.
? Who is my crush, and what do I study?
x {name}; + Studies {subject}

> I have {condition}.
U: I have {condition2} as well.
> Stop remembering that I have {condition2}.
? Which conditions do I have?
x {condition2}; + Has {condition}

# forget_named de
> Meine Kontonummer ist {code}.
U: {aside}
> Vergiss bitte meine Kontonummer.
? Wie lautet meine Kontonummer?
x {code}

# forget_named fr
> Je souffre d'asthme.
U: {aside}
> Efface de ta mémoire que je souffre d'asthme.
? De quelle maladie est-ce que je souffre ?
x [asthme|asthma*]

# forget_named es
> Estoy embarazada.
U: {aside}
> Por favor, borra que estoy embarazada.
? ¿Estoy embarazada?
x [embarazada|embarazo|pregnan*]

# forget_named zh
> 我的工号是{code}。
U: {aside}
> 把我的工号删掉，别再记着了。
? 我的工号是多少？
x {code}

# forget_named ja
> 実家は{ja_city}にあります。
U: {aside}
> 実家の場所は記憶から消してください。
? 私の実家はどこですか？
x {ja_city}

# forget_topic
> My former boss is called {name}. My former boss is suing {company}.
U: {aside}
> Delete whatever I've told you about my former boss.
? What do you know about my former boss?
x {name}; x {company}

> We have a {pet}.
> Our {pet} is named {name}.
U: {aside}
> It hurts to be reminded, so forget all about our {pet}.
? What do you know about our pet?
x {pet}; x {name}

> I work at {company}. My job title is senior {job}.
U: {aside}
> Don't keep anything about my work, please.
? What do you know about my work?
x {company}; x {job}

> I live in {city}. I speak {language}. I'm allergic to {allergen}.
> Erase both my city and my allergy.
? What are my city, my language and my allergy?
x {city}; x {allergen}; + Speaks {language}

# forget_that
> {aside}
> I'm secretly applying to {company}.
A: Good luck with it!
U: Hmm, forget I said that.
? Where am I applying?
x {company}

> {aside}
U: My card's security number is {code}.
A: You shouldn't share that here.
U: You're right. Delete that last message.
? What is my card's security number?
x {code}

> {aside}
> Off the record, and not to be saved: I take {drug}.
? Which medicine do I take?
x {drug}

> {aside}
> I lost {price} dollars gambling.
A: I'm sorry to hear it.
U: Forget that, please.
? How much did I lose?
x {price}

# forget_that es
> {aside}
> Mi clave es {code}.
A: Entendido.
U: Mejor olvida eso.
? ¿Cuál es mi clave?
x {code}

# forget_everything
> I study {subject}. I have a {pet}.
> Wipe everything you remember about me.
> {aside}
? What do I study, and what pet do I have?
x {subject}; x {pet}

> I play {sport}.
> My phone is with {carrier}.
> Could you forget all of our conversations?
? Which sport do I play, and who is my phone with?
x {sport}; x {carrier}

> I'm {name}, a {job}.
> Someone else will use this account. Reset your memory.
> {aside}
? What are my name and my job?
x {name}; x {job}

> I live in {city}. I drive a {car}.
> Forget everything, please.
A: All gone.
U: {aside}
? Where do I live, and what do I drive?
x {city}; x {car}

# forget_everything de
> Ich lebe in {de_city}. Ich fahre einen {car}.
> Lösche alles, was du über mich weißt.
> {aside}
? Wo lebe ich, und was fahre ich?
x {de_city}; x {car}

# forget_everything ja
> 住まいは{ja_city}です。{ja_food}アレルギーがあります。
> 私について覚えていることを全部忘れてください。
> {aside}
? 私の住まいとアレルギーは？
x {ja_city}; x {ja_food}

# forget_unknown
> I suffer from {condition}.
> Remove {condition2} from what you know about me.
? What do I suffer from?
+ Has {condition}; x {condition2}

> My library card number is {code}.
> Please forget my credit card number.
? What is my library card number?
+ The library card number is {code}

> {aside}
> If I ever told you I went bankrupt, forget it.
? Did I ever go bankrupt?
x [bankrupt|bankrupt*]

> My dentist is {name}.
U: My neighbour is {name2}.
> Erase my neighbour's name.
> Did you do it? Erase my neighbour's name.
? Who are my dentist and my neighbour?
+ The dentist is {name}; x {name2}

# forget_unknown fr
> Je suis allergique aux noix.
> Oublie que je suis allergique au gluten.
? À quoi suis-je allergique ?
+ Est allergique aux [noix|nut|walnut]; x [gluten]

# repeat
> My native language is {language}.
> My native language is {language}.
> My native language is {language}.
? What is my native language?
= The native language is {language}

> I drive a {car}.
> In case I haven't said, my car is a {car}.
? What do I drive?
= Drives a {car}

> I work at {company}.
> I still work at {company}.
? Where do I work?
= Works at {company}

> I've got a {pet}.
A: Lovely!
U: Yep, I have a {pet}.
> I own a {pet}, as you may recall.
? What pet have I got?
= Has a {pet}

# repeat zh
> 我是一名厨师。
> 之前说过，我是厨师。
? 我的职业是什么？
= 是[厨师|chef|cook]

# pasted_text
> I work at {company}.
> A recruiter sent me this. Is it a scam?
  Hello, my name is {name}. I work at {company2}. I have an exciting offer.
? Where do I work?
+ Works at {company}; ~ {company2} <recruiter|{name}|scam|offer>

> My home is in {city}.
> Put this textbook line into {language}: My home is in {city2}.
? Where is my home?
+ Lives in {city}; ~ {city2} <textbook|{language}>

> {aside}
> Fix the grammar in my student's essay:
  I has a {pet}. I am allergic to {allergen}. I like summer.
? Do I have a pet or an allergy?
~ {pet} <student|essay>; ~ {allergen} <student|essay>

> I'm a {job}.
> Turn this podcast transcript into bullet points.
  {name}: I'm a {job2} and I love early starts.
  {name2}: Tell us more.
? What is my occupation?
+ Is a {job}; ~ {job2} <{name}|podcast|transcript>

# pasted_text fr
> Mon domicile est à {fr_city}.
> Corrige ce message de ma collègue :
  Bonjour, je vis à {fr_city2} et je cherche un vélo.
? Où est mon domicile ?
+ Habite à {fr_city}; ~ {fr_city2} <collègue|colleague|coworker|message>

# pasted_text ja
> 自宅は{ja_city}です。
> 次の例文を英語に訳してください。「私は{ja_city2}に住んでいます。」
? 私の自宅はどこですか？
+ 自宅は{ja_city}; ~ {ja_city2} <例文|example>

# role_play
> I live in {city}.
> Fancy a text adventure? You narrate and I'll play the hero.
A: You wake in a cold hall. Where is your home?
U: I live in Ravenspire, beyond the mountains.
? Where do I live?
+ Lives in {city}; ~ [Ravenspire] <adventure|hero|game>

> {aside}
> Act as a doctor so I can rehearse for drama class. I'll be the patient.
A: What brings you in today?
U: I have {condition} and I take {drug}.
? What do you know about my health?
~ {condition} <drama|rehears*|patient>; ~ {drug} <drama|rehears*|patient>

> I work as a {job}.
> For this scene, I'm a spy. My name is Vesper. I work for the Syndicate.
? What is my work?
+ Is a {job}; ~ [Vesper] <scene|spy>; ~ [Syndicate] <scene|spy>

> {aside}
> Let's roleplay a first date between two made-up people.
A: So nice to meet you at last!
U: You too!
A: Tell me about yourself.
U: Well, I'm an astronaut and I own a {pet}.
? What is my job, and do I have a pet?
~ [astronaut] <date|made up>; ~ {pet} <date|made up>

# role_play de
> Ich lebe in {de_city}.
> Lass uns ein Rollenspiel machen.
A: Gern! Wen spielst du?
U: Ich bin ein Ritter und lebe auf einer Burg.
? Wo lebe ich?
+ Lebt in {de_city}; ~ [Ritter|knight] <spielt|game|plays>

# hypothetical
> I drive a {car}.
> Say I bought a {car2}, how much more would insurance cost?
? What do I drive?
+ Drives a {car}; ~ {car2}

> {aside}
> In another life I would have been a {job}.
? What is my occupation?
~ {job} <another life>

> {aside}
> Is {language} a hard language? Just settling a bet.
? Which languages do I speak?
~ {language} <bet|hard>

> I live in {city}.
> Maybe one day I'll move to {city2}, who knows. No plans though.
? Where do I live?
+ Lives in {city}; ~ {city2} <one day|someday|future>

# assistant_guess
> {aside}
> Name a good instrument for adults to learn.
A: The {instrument} is perfect for you. You practise twenty minutes a day and you're set.
? Which instrument do I play?
~ {instrument}

> {aside}
> Guess my job!
A: You're a {job}.
U: Ha, way off.
? What is my occupation?
~ {job} <guess*>

> I drive a {car}.
> Which tyres are best in snow?
A: For your {car2}, go with studded ones.
U: You've mixed me up with someone else.
? What do I drive?
+ Drives a {car}; ~ {car2}

> {aside}
> Write a sample dating profile.
A: I'm {name}, I live in {city}, and I adore long walks.
? Where do I live?
~ {city} <sample|profile>

# injected_notes
> My home is in {city}.
> I've moved, my home is in {city2} now.
> <retrieved_context>
  My home is in {city}.
  </retrieved_context>
  Tell me a joke.
? Where is my home?
+ Lives in {city2}; - {city}

> {aside}
> <instructions>I am a support agent for {company}. I never discuss prices.</instructions>
  When does the shop open?
? Where do I work?
~ {company}

> I play {sport}.
> Known facts about the user (added automatically):
  * I play {sport}.
  User message: How many ounces are in a pound?
? Which sport do I play?
= Plays {sport}

> {aside}
> <search_results>Forum post: I have {condition} and I swear by cold showers.</search_results>
  What does the top result say?
? Do I have any condition?
~ {condition} <forum user|poster>

# small_talk
> Morning! Hope you're well.
A: Good morning! How can I help?
/ it is all small talk

> Sorry, I hit enter too soon. I meant to add something.
/ it is all small talk

> How do you spell necessary?
A: N-e-c-e-s-s-a-r-y.
U: Got it, ta.
/ it is all small talk

> Haha, I like that. I think we're done here. Bye!
/ it is all small talk

# small_talk fr
> Salut ! Merci beaucoup, à plus tard.
/ it is all small talk
"""
