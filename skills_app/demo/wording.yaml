# The texts of skills.json that people read, in English and in Chinese. What routing matches on, such as
# examples and cases, and what tools return, stay as they are.
Stock and prices: 查库存
Use when a buyer asks whether a product is in stock, how many are left, or what it costs.: 顾客想知道某件商品有没有货、还剩多少或卖多少钱时使用。
Delivery times, and products that were already ordered.: 送达时间，以及已经下单的商品。
The product's name, its price and the number in stock.: 商品名称、价格和库存数量。
Products: 商品
Orders: 订单
Service: 服务
The product's id, such as P10023: 商品编号，例如 P10023
The product's id: 商品编号
The product's name: 商品名称
The price in yuan: 单价（元）
The number in stock: 库存数量
Whether it is in stock: 是否有货
Order status: 查订单
Use when a buyer asks about the status, amount or address of one of their orders.: 顾客询问自己某个订单的状态、金额或收货地址时使用。
Refunds, and changes of address.: 退款和修改地址。
The order's status, amount and address.: 订单的状态、金额和收货地址。
The order's id, such as A1001: 订单号，例如 A1001
The order's id, such as A1002: 订单号，例如 A1002
The signed-in customer, u1001 in the demo: 当前登录的顾客，演示中是 u1001
The order's id: 订单号
The amount in yuan: 金额（元）
The status: 状态
The delivery address: 收货地址
Change of address: 修改收货地址
Use when a buyer wants to change the address of an order that has not been sent.: 顾客想修改一个尚未发货的订单的收货地址时使用。
Orders that have been sent.: 已经发货的订单。
The changed order.: 修改后的订单。
Read the whole new address back to the buyer before you change it.: 修改之前，先把完整的新地址复述给顾客。
The whole new address: 完整的新地址
Delivery estimate: 预计送达
Use when a buyer asks how soon a product would reach their city.: 顾客询问某件商品多久能送到所在城市时使用。
Orders that were already placed.: 已经下的订单。
The number of days, and the date of arrival.: 所需天数和送达日期。
The city to deliver to: 收货城市
The city: 城市
Days on the way: 运送天数
The day of arrival: 送达日期
Discount codes: 优惠码
Use when a buyer asks whether a discount code works, or what it is worth.: 顾客询问优惠码能不能用、能优惠多少时使用。
Haggling over a price.: 讨价还价。
Whether the code is valid, its percentage and the minimum spend.: 优惠码是否有效、折扣比例和最低消费。
The code, such as WELCOME10: 优惠码，例如 WELCOME10
Whether it can be used: 是否可用
The discount: 折扣比例
In yuan: 单位为元
Refunds: 退款
Use when a buyer wants their money back for an order.: 顾客想退回某个订单的货款时使用。
Exchanges, or questions about delivery.: 换货，以及配送问题。
Tell the buyer the amount before they confirm the refund.: 顾客确认退款之前，先告知退款金额。
Checks the order, and pays the money back once the buyer confirms.: 核对订单，并在顾客确认后退款。
The buyer's reason, in their words: 顾客所说的原因
A small refund is paid: 小额退款直接办理
A large one goes to a supervisor: 大额退款转给主管
A late one is refused: 超期退款被拒绝
Says whether the order can be refunded, and for how much.: 说明订单能否退款，以及能退多少。
Whether it can be refunded: 能否退款
Why not: 不能退款的原因
Pays the money back.: 退回货款。
The refund's id: 退款单号
Service hours: 客服时间
Use when a buyer asks when a person can be reached.: 顾客询问人工客服什么时候在线时使用。
Delivery times.: 送达时间。
Size guide: 尺码表
Use when a buyer asks for the measurements of a T-shirt size.: 顾客询问 T 恤某个尺码的具体尺寸时使用。
Whether a size is in stock.: 某个尺码是否有货。
Chest and length in centimetres.: 胸围和衣长，单位为厘米。
The size. Leave it out for all sizes: 尺码。不填则返回全部尺码
Stock and delivery: 库存与送达
Use when a buyer asks at once whether a product is available and when it would arrive.: 顾客想一次问清某件商品是否有货、有货的话何时能送到时使用。
Tracking an order that was already placed.: 已下单订单的物流进度。
Whether it is in stock, and if so the date of arrival.: 是否有货；有货时还有送达日期。
In stock, so delivery is estimated: 有货时估算送达
Sold out, so it is not: 缺货时不估算
Reminders: 提醒
Use when a buyer wants to set, see or cancel a reminder.: 顾客想设置、查看或取消提醒时使用。
Tracking an order.: 查询订单物流。
Saves a reminder for the customer.: 为顾客保存一条提醒。
What to be reminded of: 提醒的内容
The day, such as 2030-01-31: 日期，例如 2030-01-31
Lists the customer's reminders, the earliest first.: 按时间先后列出顾客的提醒。
Removes one of the customer's reminders.: 删除顾客的一条提醒。
From the list: 取自提醒列表
Help centre: 帮助中心
Use when a buyer asks about the rules on warranty, payment, points, care or account safety.: 顾客询问保修、付款方式、积分、保养或账户安全等规定时使用。
The details of one order or product.: 某个订单或某件商品的具体情况。
The help articles that fit best.: 最相关的帮助文章。
What to look for: 要查找的内容
Pick-up points: 自提点
Use when a buyer asks where or when they can collect a parcel themselves.: 顾客询问在哪里、什么时间可以自己取包裹时使用。
Delivery to a home address.: 送货上门。
A long list by city, in pages.: 按城市排列的长列表，分页返回。
Complaints: 处理投诉
Use when a buyer is unhappy or wants to complain.: 顾客表达不满或要求投诉时使用。
A plain question about an order or stock.: 只是查询订单或库存。
? "1. Apologise, and say the problem back in one sentence.\n2. Promise no compensation.\n3. If the buyer complains twice, say when a person can be reached."
: "1. 先道歉，再用一句话复述问题。\n2. 不要承诺赔偿。\n3. 顾客两次表示不满后，告知人工客服的在线时间。"
