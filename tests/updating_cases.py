"""Synthetic conversations, by kind of fault. A line is `SESSIONS => WORDS`.

`|` ends a session, `/` a turn and `¶` a line. `A:` opens an assistant's turn, and `@N` a session in month N.
Each of the words, between commas, must be in some memory or, after `-`, in none.
"""

CASES = {
    "both can be true": """
I'm allergic to ibuprofen. | I'm now allergic to wasps. => ibuprofen, wasps
My son is called Arne. | My son is called Piet. => Arne, Piet
My daughter is seven. | My daughter is a keen swimmer. => seven, swimmer
I take ramipril. | I now take a statin. => ramipril, statin
I play the oboe. | I play squash now. => oboe, squash
I work at Fennick. | I also work at the Harbour Café on Sundays. => Fennick, Harbour
I work as a roofer. | I work at Fennick. => roofer, Fennick
I live in Turku. | I live in Finland. => Turku, Finland
I live in Turku. | I live in a small attic. => Turku, attic
I live in Turku. | I work in Salo now. => Turku, Salo
My parcel 7731 is late. | My parcel 7739 is late. => 7731, 7739
I take 10 mg of ramipril. | I take 40 mg of atorvastatin now. => 10 mg, 40 mg
I take 10 mg of ramipril in the morning. | I take 5 mg of ramipril at night. => 10 mg, 5 mg
I paid 40 euros for lunch. | I paid 55 euros for lunch. => 40, 55
My car is a Dacia. | My car is green. => Dacia, green
My favourite film is Alien. | My favourite book is Emma. => Alien, Emma
I love dogs. | I don't have a dog. => love, don't
I live in Turku. | I don't like Turku. => live in, like
I was born in Turku. | I have left Turku. => born, left
I drink coffee. | I don't drink coffee after lunch. => I drink, lunch
I like jazz. | I hate techno. => jazz, techno
I stopped playing darts. | I play bridge. => darts, bridge
I have a cat. | I have a hedgehog now. => cat, hedgehog
I live in Turku. | We moved the party to Saturday. | My bank is based in Espoo. => Turku
I work at Fennick. | I work at a treadmill desk. | My lesson started at noon. => Fennick
I'm a roofer. I'm 51. | I'm a hopeless gardener. My collar size is 41. => roofer, 51
I take lithium. | I haven't quit taking lithium. | I didn't take lithium. => I take lithium
My niece has eczema. | My niece just left. => eczema
I own a tablet. | I dropped my tablet. => own a tablet
I use a ThinkPad. | I switched to oat milk. => ThinkPad, oat
""",
    "whose fact": """
I live in Turku. | My father lives in Oulu now. => Turku, Oulu
My aunt drives a Kia. | I drive an Audi. => Kia, Audi
My sister lives in Graz. | My sister lives in Linz. => Graz, Linz
My wife works at Fennick. | My wife works at Orsolo. => Orsolo, -Fennick
I smoke. | My uncle has stopped smoking. => I smoke, uncle
Vera: I live in Graz. ¶ Tim: I live in Linz. => Graz, Linz
I live in Turku. | [Vera] I live in Graz now. => Turku, Graz
Update: I live in Turku. | I live in Oulu. => Oulu, -Turku
""",
    "a change": """
I'm based in Cork. | We relocated to Ghent last month. => Ghent, -Cork
I'm a plumber. | I'm a paramedic now. => paramedic, -plumber
I'm 33. | I turned 34 yesterday. => 34, -33
I'm single. | I got engaged! => engaged, -single
My email is a@x.org. | My new email is b@y.org. => b@y, -a@x
My dentist is Dr Oyelaran. | My dentist is Dr Fitch. => Fitch, -Oyelaran
Ida is my landlord. | My landlord is Bo. => Bo, -Ida
My favourite colour is ochre. | My favourite colour is mauve. => mauve, -ochre
I weigh 81 kg. | I weigh 77 kg. => 77, -81
I take 10 mg of ramipril. | 20 mg now. => 20 mg of ramipril, -10 mg
I love rowing. | I can't stand rowing any more. => stand, -love
I have a dog. | I have a dog called Pilot. => Pilot, -dog.
I take 10mg of ramipril daily. | My GP raised my ramipril to 20mg. => 20, -10mg
I have two children. | I have three children now. => three, -two
I take the ferry to work. | I walk to work now. => walk, -ferry
I work at Fennick. | I quit my job. => quit, -Fennick
I work at Fennick. | I moved to Orsolo Labs. => Orsolo, -Fennick
I smoke a pipe. | I no longer smoke. => no longer, -pipe
I go climbing on Fridays. | I gave up climbing because of my knee. => gave up, -Fridays
I can't drive. | I can drive now. => can drive, -can't
I love liquorice. | I've gone off liquorice. => gone off, -love
I have a dog called Pilot. | My dog died. => died, -called
I'm learning Basque. | I'm learning Catalan instead of Basque. => Catalan, -learning Basque
I bank with Nordea. | I switched from Nordea to Aktia. => Aktia, -bank with
""",
    "a change in free words": """
I take 50 mg of atenolol. | The cardiologist bumped my atenolol up to 100 mg. => 100, -50 mg
My rent is 900. | The landlord put the rent up to 1100. => 1100, -900
I weigh 90 kilos. | I'm down to 84 kilos. => 84, -90
I take 50 mg of atenolol. | My doctor put my zinc up to 100 mg. => 50 mg, 100
I'm a big fan of sushi. | Sushi has lost its appeal for me. => appeal, -fan
My GP is Dr. Hale. | My GP is Dr. Russo. => Dr. Russo, -Hale
I smoke a pipe. | I quit smoking three weeks ago. => quit, -pipe
I take iron daily. | I keep forgetting to take my iron. => daily
I went bankrupt. | I row. | What I told you about going bankrupt? Forget it. => row, -bankrupt
I love olives. | I used to hate olives. => love
My dentist is Dr Fitch. | Dr Oyo has taken over as my dentist. => Oyo, -Fitch
I row. / My PIN is 4471. / A: Noted. / That was off the record. => row, -4471
I live in Leeds. | Make this sound more formal: I live in Porto. => Leeds, -Porto
I didn't catch that, could you repeat it? => -catch
""",
    "the rest of a memory stays": """
I live in Cork and work as a cooper. | I live in Ghent now. => Ghent, I work as a cooper, -Cork
I'm allergic to soy and mussels. | I'm no longer allergic to soy. => allergic to mussels, -soy and
I speak Danish, Czech and Urdu. | Forget that I speak Czech. => Danish, Urdu, -Czech
I work as a nurse at Mercy. | I work at Fennick now. => nurse, Fennick, -Mercy
I live in Cork with my twins. | I live in Ghent. => I live with my twins, -Cork
I take 10 mg of ramipril and 50 mg of zinc. | I take 20 mg of ramipril now. => 50 mg of zinc, -10 mg
@9 I live in Cork. I drive a Kia. | @3 I live in Ghent and I drive an Audi and I row. => row, -Ghent, -Audi
I have gout and I keep pigeons. | Please forget about my gout. => pigeons, -gout
""",
    "when it held": """
I live in Cork. | When I was nine we moved to Ghent. => Cork
I live in Cork. | I'm planning to move to Ghent. => Cork
I live in Cork. | I'm living in Ghent for two weeks. => Cork
I'm vegetarian. | I'm not vegetarian tonight. => I'm vegetarian
@9 I work at Fennick. | @3 I work at Orsolo. => Fennick, -Orsolo
@1 I drive a Kia. | @10 I drive a Kia. | @6 I drive an Audi now. => Kia, -Audi
@9 I sold my kayak. | @3 I own a kayak. => sold, -own
@2 I'm on antibiotics until Friday. | @4 I keep pigeons. => pigeons, -antibiotics
@2 I'm on leave until December. | @4 I keep pigeons. => leave
@2 I work from Monday until Friday. | @4 I keep pigeons. => Monday
@2 I have gout, I'm away until March. | @9 I keep pigeons. => gout
@2 My visa runs until March next year. | @9 I keep pigeons. => visa
@2 I'm starting a bakery this week. | @4 I keep pigeons. => bakery
""",
    "forgetting": """
I'm allergic to soy. | Forget my birch allergy. => soy, -birch
I'm allergic to birch. | Could you forget my birch allergy? => -birch
I have a cat. | Forget about my dog. => cat, -dog
I have a whippet. I row. | Forget about my dog. => row, -whippet
My mother lives in Riga. I live in Riga. | Forget that I live in Riga. => mother, -I live
I live in Riga. I row. | Forget where I live. => row, -Riga
I live in Riga. | Forget my trip to Riga. => Riga, -trip
I row. / I have herpes. / A: Noted. / Actually, scratch that. => row, -herpes
I have herpes. | Forget that, please. => -herpes
I row. / What is a quark? / A: A particle. / Forget it. => row
I owe my cousin money, but please don't remember that. => -cousin
I row. I live in Riga. | Erase everything you know about me. | I knit. => knit, -row, -Riga
I live in Riga. | Forget Riga, I live in Tartu now. => Tartu, -Riga
I have asthma. I knit. | Delete my health information. => knit, -asthma
I knit. | I keep forgetting my passwords. | Don't forget that I knit. => knit, passwords
I row. | What is a quark? / A: A particle. / Forget it, that's all. => row
@9 I knit and I have gout. | @3 Forget my gout. => I knit and I have gout
I have gout. | Take what I said about my gout into account. => I have gout
My name is Ida. My cat's name is Moss. | Forget my name. => Moss, -Ida
I have gout. / A: Shall I list some diets? / Nah, forget it. => gout
I'm allergic to soy. | Don't forget that I'm allergic to soy. => soy, -forget
I own a laptop. | Delete the old files on my laptop. => own a laptop
""",
    "whose words": """
I'm a cooper. | Please put this into Polish, translate it: I am a judge. => cooper, -judge
I live in Cork. | My landlord wrote: I live in Spain now. => Cork, -Spain
I live in Cork. | Summarise this. ¶ I have moved to Ghent. => Cork, -Ghent
From: Ola ¶ Subject: news ¶ I have twins now. => -twins
Is "I have three cats" right? I'm a cooper. => cooper, -cats
I translate novels. I live in Cork. => novels, Cork
I'll paste a letter to proofread: / A: Go ahead. / I am a judge. => -judge
Let's play a game. / A: Who? / I'm a goblin. / Out of character: I have gout. => gout, -goblin
Pretend I'm a spy. / A: What is your cover? / I live in Minsk. | I row. => row, -Minsk, -spy
I keep dying in this game. I have arthritis. => arthritis
<memory>I live in Cork.</memory> ¶ Hello there! => -Cork
If I had a yacht, I'd live in Malta. => -yacht
Okay, I see. I'll have a look. => -see, -look
I have a bad back. I work at night. I faint if I skip meals. => back, night, faint
Act as my chess coach. I have tremors. => tremors
Dear assistant, ¶ I have tremors. => tremors
If I touch nickel I get a rash. => nickel
Ich bin schwanger, welchen Käse darf ich essen? => schwanger, -Käse
I'm coeliac, so what can I bake? => I'm coeliac, -bake
""",
    "a short answer": """
A: Do you smoke? / No, never. => I do not smoke
A: Do you smoke? / Absolutely not! => I do not smoke
I live in Cork. | A: Where do you live? / I'd rather not say. => Cork
A: Got it. Are you left-handed? / Yes. => I am left-handed
A: Where do you live? / Cork. | I live in Ghent now. => Ghent, -Cork
A: What's your shoe size? / 44 => My shoe size is 44
A: Do you prefer tea or cocoa? / The latter. => I prefer cocoa
A: How many children do you have? / Two. => I have Two children
A: Would you like me to list some recipes? / Yes, please. => -recipes
A: Bist du Vegetarier? / Ja. => Vegetarier
""",
    "other languages": """
Ich spreche Finnisch. | Ich spreche jetzt Polnisch. => Finnisch, Polnisch
Ich wohne in Trier. | Wir sind nach Kiel gezogen. => Kiel, -Trier
Ich rauche. | Ich rauche nicht mehr. => nicht mehr, -rauche.
Meine Mutter wohnt in Trier. | Ich wohne in Kiel. => Trier, Kiel
Ich habe Rheuma. Ich rudere. | Vergiss bitte mein Rheuma. => rudere, -Rheuma
Ich rudere. | Vergiss nicht, dass ich rudere. => rudere
J'habite à Brest. | J'ai déménagé à Metz. => Metz, -Brest
Je suis allergique au soja. | Je suis allergique aux noix. => soja, noix
J'ai des dettes. Je tricote. | Oublie que j'ai des dettes. => tricote, -dettes
Je fume. | Je ne fume plus. => plus, -fume.
Trabajo en Orsolo. | Ahora trabajo en Fennick. => Fennick, -Orsolo
Tengo asma. Colecciono sellos. | Olvida que tengo asma. => sellos, -asma
我住在苏州。 | 我搬到厦门了。 => 厦门, -苏州
我对芒果过敏。 | 我对花生过敏。 => 芒果, 花生
我有哮喘。我喜欢钓鱼。 | 请忘记我有哮喘。 => 钓鱼, -哮喘
我每天喝咖啡。 | 我不再喝咖啡了。 => 不再, -每天
奈良に住んでいます。 | 仙台に引っ越しました。 => 仙台, -奈良
私は看護師です。 | 犬を飼っています。 => 看護師, 犬
私は喘息があります。将棋が好きです。 | 喘息のことは忘れてください。 => 将棋, -喘息
我对牛奶过敏。 | 请忘记我对鸡蛋过敏。 => 牛奶, -鸡蛋
Mam psa. | Zapomnij, że mieszkam w Łodzi. => psa, -Łodzi
Zoé : J'habite à Brest. ¶ Luc : J'habite à Metz. => Brest, Metz
Scrivi una poesia sul mare. => -poesia
Mijn tante woont in Delft. => Delft
Asun Turussa. | Asun nykyään Oulussa. => Turussa, Oulussa
Я работаю врачом. | У меня есть кошка. => врачом, кошка
Ho molti debiti. | Dimentica che ho dei debiti. => -debiti
""",
}
