"""The texts that the routing model is fitted on: a skill's own, and what people say to any agent."""

from functools import lru_cache
from typing import NamedTuple

import regex

from skills_app.spec.skill import Skill

from . import passages
from .words import fold_case_and_width, simplified

MOST_EXAMPLES = 500
_MOST_SUBJECTS = 100
_MOST_CHARACTERS = 1_000
_NAME_BREAK = regex.compile(r"[_.\-]+|(?<=[a-z])(?=[A-Z])")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for line in text.strip().splitlines() for part in line.split("|"))


SMALL_TALK = _lines("""
hi | hello | hey there | good morning | good afternoon | good evening | hello, is anyone there?
how are you? | how is your day going? | nice to meet you | what's up | hope you are doing well
thanks | thank you so much | thanks a lot, that helped | cheers | much appreciated | ok thanks
great, thank you | that's all for today | bye | goodbye | see you later | good night | have a nice day
talk to you soon | haha | lol | that's funny | wow | cool | nice | awesome | well done | hmm
you are very kind | you're useless | i love you | sorry about that | no worries | just testing
who are you? | are you a real person? | do you have feelings? | what do you do for fun? | say something funny
i'm bored | i'm tired today | i feel great | i just wanted to chat | lovely day, isn't it | happy new year
你好 | 您好 | 嗨 | 哈喽 | 在吗 | 有人在吗
早上好 | 下午好 | 晚上好 | 你好呀，最近怎么样 | 吃饭了吗 | 很高兴认识你
谢谢 | 谢谢你的帮助 | 多谢了 | 好的，谢谢 | 辛苦了 | 太感谢了
没别的事了 | 再见 | 拜拜 | 晚安 | 回头聊 | 祝你愉快
哈哈 | 哈哈哈太逗了 | 呵呵 | 哇 | 真棒 | 你真厉害 | 你好笨 | 我喜欢你 | 不好意思 | 没关系 | 随便试试
你是谁 | 你是真人吗 | 你有感情吗 | 你平时喜欢干什么
逗我开心一下 | 好无聊啊 | 今天好累 | 我心情不错 | 陪我聊聊天
今天天气真好 | 新年快乐
yo | howdy | hiya | morning | how's everything? | how have you been? | ty | many thanks | rofl | take care
enjoy your evening | you're a star | what should i call you? | am i talking to a bot?
早安 | 早啊 | 在么 | 你还在吗 | 喂 | 嘿嘿 | 周末愉快 | 怎么称呼你 | 你是机器人吗
hola | gracias | adiós | bonjour | merci | au revoir | hallo | danke | tschüss | olá | obrigado | ciao
привет | спасибо | こんにちは | ありがとう | 안녕하세요 | 감사합니다 | مرحبا | شكرا
""")

# They make sense only after another message.
REPLIES = _lines("""
yes | yes please | yeah | yep | sure | ok | okay, go ahead | do it | that's right | correct | i confirm
no | nope | not that one | no, the other one | that's wrong | not yet | i'm not sure | either is fine
the first one | the second | the last one | the red one | the bigger one | the cheaper one | that one
both of them | all of them | just one | two, please | make it three | size medium | in black
what about next week? | and the day after?
how about friday instead | and in london? | and for the other one?
tomorrow morning | at 4 pm | last monday | same as before | try again | tell me more | why is that?
what do you mean? | anything else? | how long will that take? | and how much is that? | can you change it?
it's 48213 | the number is 7730019 | here it is: ab-20931 | my email is kim@example.com | my name is sam lee
it is 12 hill road | sorry, i meant the other one | actually, make that five
是 | 是的 | 对 | 对的 | 好 | 好的 | 嗯 | 可以 | 行 | 确认 | 没错 | 就这样办 | 继续
不是 | 不对 | 不要 | 不是这个 | 还没有 | 我不确定 | 都可以
第一个 | 第二个吧 | 最后那个 | 红色的 | 大一点的那个 | 便宜的那个 | 就这个 | 两个都要 | 全部 | 要三件 | 中号
那下周呢 | 后天呢 | 那上海呢 | 另一个呢 | 换成周五吧 | 明天上午 | 下午四点 | 上周一 | 和上次一样 | 再试一次
再详细说说 | 为什么呢 | 什么意思 | 还有别的吗 | 那要多久 | 那个多少钱 | 能改一下吗
号码是48213 | 单号7730019 | 我叫李明 | 地址是中山路12号 | 说错了，是另一个
sí | oui | ja | sim | да | はい | 네 | non | nein | нет | いいえ
""")

# Whole requests on assorted subjects, as a contrast to both lists above.
REQUESTS = _lines("""
who painted the ceiling of that chapel in rome? | how deep is the pacific ocean? | explain how volcanoes form
why do cats purr? | write a short poem about autumn | what is the best way to learn the violin?
my kitchen tap keeps dripping | how do i get a wine stain out of a carpet? | i want to adopt a puppy
can you help me name my sailing boat? | tell me about the history of chess | when do tulips bloom?
i need someone to repair my roof | please find me a good pair of hiking boots | is coffee bad for the heart?
show me how to tie a bow tie | which planet has the most moons? | i would like to join a choir
how many players are on a rugby team? | where can i recycle old batteries? | give me tips for sleeping better
what are the rules for keeping bees? | could you teach me to knit a scarf? | my neighbour is too noisy
火山是怎么形成的 | 太平洋有多深 | 猫为什么会打呼噜
帮我写一首关于秋天的诗 | 怎样才能学好小提琴 | 厨房的水龙头一直漏水
地毯上的红酒渍怎么洗掉 | 我想领养一只小狗 | 给我讲讲围棋的历史 | 郁金香什么时候开花 | 我需要找人修屋顶
请帮我挑一双登山鞋 | 喝咖啡对心脏有害吗 | 教我打领结
哪颗行星的卫星最多 | 旧电池应该扔到哪里 | 邻居太吵了怎么办
""")

# The same, on subjects that skills often have. So they count only a little against a skill.
EVERYDAY_REQUESTS = _lines("""
rent a bike | buy stamps | call the dentist | print this page | open the garage | cancel my gym membership
order a birthday cake | find a plumber | pay the water bill | lock the front door | renew my passport
reserve a tennis court | start a ten minute countdown | put on a podcast | write to my landlord
suggest a novel | say this in italian | sum up this article | draw a logo | fix my spreadsheet formula
forgot my password | my laptop won't start | the app keeps crashing | i lost my wallet | i need a doctor
i want to take a day off | i'd like to open an account | get me a cab to the harbour | wake me at 6:15
is it going to snow? | what's the price of gold? | who won the election in 1992? | when does the museum close?
where is the nearest pharmacy? | how do i make pancakes? | what is 18 percent of 240?
any news on the strike?
how far is lisbon from porto? | what does ubiquitous mean? | do i need a visa for peru? | how old is the pope?
what's on at the theatre tonight? | are there ferries on sunday? | how much do i owe? | is the bridge closed?
can you check my schedule? | can i bring a dog? | show me my invoices | delete these photos
租一辆自行车 | 买几张邮票 | 给牙医打电话 | 打印这一页 | 把车库门打开 | 取消健身卡 | 订个生日蛋糕
找个水管工 | 交水费 | 把门锁上 | 护照怎么续签 | 预约网球场 | 倒计时十分钟 | 来段相声 | 给房东写封信
推荐一本小说 | 把这段话译成意大利语 | 总结这篇文章 | 画一个图标 | 忘记密码了 | 电脑开不了机
软件总是闪退 | 我的钱包丢了 | 我要挂号 | 我想请一天假 | 我要开户 | 帮我订周日去青岛的船票
六点一刻叫我起床 | 周末会下雪吗 | 金价是多少 | 上届冠军是谁 | 博物馆几点关门 | 附近哪里有药店
煎饼怎么做 | 二百四十的三成是多少 | 罢工有什么新消息 | 苏州离杭州多远 | 这个成语出自哪里
去秘鲁要签证吗 | 今晚剧院演什么 | 明天有渡轮吗 | 我还欠多少钱 | 大桥封了吗 | 查一下我的课表
可以带狗吗 | 看看我的发票 | 删掉这些照片 | 把空调调低一点 | 提醒我浇花 | 告诉我怎么去码头
""")


class Text(NamedTuple):
    fitted: str
    # What its author wrote, to show as evidence.
    quoted: str


def of_skill(skill: Skill) -> list[Text]:
    """Returns the name and description as one text, then the examples, and then what its documents cover."""
    heading = " ".join(filter(None, [_NAME_BREAK.sub(" ", skill.name), skill.title.strip()]))
    summary = Text(plain(f"{heading}: {skill.description}"), skill.description.strip() or skill.label)
    examples = sorted({plain(example): example for example in skill.examples}.items())
    kept = [Text(*example) for example in examples if example[0]]
    covered = _of_documents(skill.label, tuple(skill.references.items())) if skill.documents_tool else []
    return [summary, *_spread(kept, MOST_EXAMPLES), *(each for each in covered if each not in kept)]


@lru_cache(maxsize=256)
def _of_documents(title: str, files: tuple[tuple[str, str], ...]) -> list[Text]:
    """Returns the documents' questions, and then their other headings and how each passage opens.

    Alone, a heading such as "Cancel an order" would take the messages of the skill that does so.
    """
    questions, subjects = dict[str, str](), dict[str, str]()
    for passage in passages.of_files(dict(files)):
        if (heading := passage.own_heading).endswith(("?", "？", "吗", "呢")):
            questions[plain(heading)] = heading
        else:
            opening = ": ".join(filter(None, [heading, passages.opening(passage.text)]))
            subjects |= {plain(f"{title}: {heading}"): heading or title, plain(opening): opening}
    limited = ((questions, MOST_EXAMPLES), (subjects, _MOST_SUBJECTS))
    return [each for found, most in limited for each in _spread(list(map(Text._make, found.items())), most)]


def _spread(texts: list[Text], most: int) -> list[Text]:
    return [texts[place * len(texts) // most] for place in range(most)] if len(texts) > most else texts


def plain(text: str) -> str:
    """Returns a text as the model reads it."""
    folded = " ".join(fold_case_and_width(text).replace("\0", " ").split())[:_MOST_CHARACTERS]
    # Japanese would be misspelled by Chinese simplification.
    return folded if _KANA.search(folded) else simplified(folded)
