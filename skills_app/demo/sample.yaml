# The demo's sample week. A model wrote all of it. Wherever a value has `en` and `zh`, one of them is taken.
shop: {en: Shop, zh: 商店}
after_sales: {en: After-sales, zh: 售后}
connection: {en: "The demo shop's orders, stock, refunds and repairs", zh: 演示商店的订单、库存、退款与维修服务}
agent: {en: Sample traffic, zh: 示例流量}
people:
  editor: {en: Editor, zh: 编辑者}
  approver: {en: Approver, zh: 审批者}
  admin: {en: Admin, zh: 管理员}
first_change: {en: The shop's first skills, zh: 商店的第一批技能}
opening: {en: "Word the shop's skills in English, and add after-sales", zh: 把商店的技能统一为中文，并加入售后技能}

skills:
  - team: after_sales
    name: repair_status
    title: {en: Repair status, zh: 维修进度}
    description: {en: Use when a buyer asks how far a repair has come., zh: 顾客询问送修的商品修到哪一步时使用。}
    not_for: {en: Parcels that are on their way., zh: 还在路上的包裹。}
    returns: {en: The days until the repair is done., zh: 还要几天修好。}
    examples:
      en: ["How is my repair going?", "Is repair 2001 finished?", "When will the repair be done?"]
      zh: [我的维修进度怎么样了, 维修单 2001 好了吗, 维修还要多久]
    keywords: {en: [repair], zh: [维修]}
    tags: [{en: Service, zh: 服务}]
    cases: [{message: {en: "Any news of my repair?", zh: 维修有消息了吗}}]
    tools:
      - name: repair_status
        parameters:
          type: object
          required: [ticket]
          properties:
            ticket:
              type: string
              description: {en: The number on the repair slip, zh: 维修单上的单号}
              # The fault that is mended in midweek: the slips say R2001.
              pattern: "^[0-9]{4}$"
        binding: {kind: http, connection: shop, method: GET, path: "/repairs/{ticket}"}

  - team: after_sales
    name: goodwill_voucher
    title: {en: Goodwill vouchers, zh: 补偿券}
    description:
      en: Use when a buyer asks to be compensated for a late or dented delivery.
      zh: 顾客因为送晚了或外包装破损而要求补偿时使用。
    not_for: {en: Sending goods back., zh: 退货。}
    returns: {en: The voucher's number and amount., zh: 补偿券的编号和金额。}
    examples:
      en: ["It came three days late, so can I have a voucher?", "The box was dented. I expect compensation", "Can you make up for the delay?"]
      zh: [晚到了三天，能给点补偿吗, 盒子压坏了，我要补偿, 耽误这么久，送张补偿券吧]
    keywords: {en: [voucher, compensation], zh: [补偿]}
    tags: [{en: Service, zh: 服务}]
    cases: [{message: {en: I would like compensation for the wait, zh: 等了这么久，有补偿吗}}]
    tools:
      - name: issue_voucher
        description: {en: Gives the buyer a voucher for one order., zh: 就某个订单给顾客发一张补偿券。}
        parameters:
          type: object
          required: [order_id, amount, user_id]
          properties:
            order_id: &order {type: string, description: {en: "The order's id, such as A1001", zh: 订单号，例如 A1001}}
            amount: {type: integer, minimum: 1, description: {en: The amount in yuan, zh: 金额（元）}}
            user_id: &user {type: string, description: {en: "The signed-in customer, u1001 in the demo", zh: 当前登录的顾客，演示中是 u1001}}
        context: [user_id]
        binding: {kind: http, connection: shop, method: POST, path: /vouchers}
      - name: order_for_voucher
        description: {en: Reads the order for the guards., zh: 为守则读取订单。}
        only_in_workflows: true
        parameters: {type: object, required: [order_id, user_id], properties: {order_id: *order, user_id: *user}}
        context: [user_id]
        output: {type: object, properties: {status: {type: string, description: {en: The status, zh: 状态}}}}
        binding: {kind: http, connection: shop, method: GET, path: "/orders/{order_id}"}
    guards:
      - title: {en: Only for a delivered order, zh: 只补偿已签收的订单}
        tools: [issue_voucher]
        lookups: [{id: order, tool: order_for_voucher, inputs: {order_id: input.order_id}}]
        require: lookups.order.status == "delivered"
        message: {en: A voucher can be given only once the order has arrived., zh: 订单签收之后才能发补偿券。}
      - title: {en: Vouchers over 50 yuan need a supervisor, zh: 超过 50 元的补偿券需要主管批准}
        tools: [issue_voucher]
        require: input.amount <= 50
        otherwise: escalate
        wait_hours: 168
        message: {en: A supervisor has to allow a voucher of this size., zh: 这个金额的补偿券需要主管批准。}

  - team: after_sales
    name: exchange_policy
    title: {en: Exchange policy, zh: 换货政策}
    description: {en: Use when a buyer asks about exchanging a product for another., zh: 顾客询问换货的规定时使用。}
    not_for: {en: Paying money back., zh: 退回货款。}
    returns: {en: "The passages that fit the question best, or none.", zh: 与问题最相关的段落；没有则为空。}
    rules:
      en: Answer only from the passages. If none answers the question, say that you do not know.
      zh: 只根据查到的段落回答。如果没有段落能回答，就说不知道。
    examples:
      en: ["Can I exchange it for another colour?", "Who pays the postage for an exchange?", "Can I swap an opened item?"]
      zh: [可以换个颜色吗, 换货的运费谁出, 拆封了还能换货吗]
    keywords: {en: [exchange], zh: [换货]}
    tags: [{en: Service, zh: 服务}]
    cases:
      - message: {en: "Who pays the postage when I exchange something?", zh: 换货运费由谁承担}
        passage: {heading: {en: Postage, zh: 运费}}
    tools:
      - name: exchange_policy
        parameters:
          type: object
          required: [query]
          properties: {query: {type: string, description: {en: The buyer's question, zh: 顾客的问题}}}
        binding: {kind: documents}
    references:
      en:
        exchanges.md: |
          # Exchange policy

          ## Time limit
          You can exchange a product within 15 days of delivery. The days count from the day after you signed for it.

          ## Opened goods
          Opened goods can be exchanged if they are unused and complete. Earbuds whose seal is broken cannot, unless they are faulty.

          ## Postage
          We pay the postage both ways if the product is faulty or we sent the wrong one. Otherwise you pay 8 yuan.

          ## Another colour or model
          You can choose another colour at no charge. For another model, you pay or get back the difference in price.

          ## Sending the new one
          We send the new product within two working days of receiving the old one.
      zh:
        换货政策.md: |
          # 换货政策

          ## 期限
          签收后 15 天内可以换货，从签收的第二天算起。

          ## 已拆封的商品
          已拆封的商品只要没有使用过、配件齐全，就可以换货。入耳式耳机撕开封条后不能换，有质量问题的除外。

          ## 运费
          商品有质量问题或我们发错了货，来回运费由我们承担。其他情况由顾客支付 8 元运费。

          ## 换颜色或型号
          换颜色不收费。换型号时，差价多退少补。

          ## 寄出新商品
          我们收到原商品后，会在两个工作日内寄出新商品。

mend:
  title: {en: Accept repair numbers as the slips print them, zh: 接受维修单上印的单号格式}
  note:
    en: The slips say R2001, and we took only the digits. Buyers also say "fixed" and "mended".
    zh: 维修单上印的是 R2001，而我们只接受数字。顾客还常说“修好”“送修”。
  pattern: "^R?[0-9]{4}$"
  keywords: {en: [fixed, mended], zh: [修好, 送修]}

stopped:
  title: {en: Offer a voucher when a coupon fails, zh: 优惠码用不了时发补偿券}
  note: {en: Buyers are annoyed when a code does not work., zh: 优惠码用不了时，顾客很不满意。}
  keywords: {en: [my coupon, coupon was refused], zh: [我的优惠码, 用不了]}
  examples:
    en: [My coupon was refused, The checkout refused my coupon, My coupon failed at the checkout]
    zh: [我的优惠码用不了, 优惠码怎么用不了, 结账时优惠码用不了]

allowed: {en: A regular customer., zh: 老顾客，同意。}
denied: {en: Too much for one day's delay., zh: 只晚了一天，金额太高。}

# How often a day, the message, and the call that the agent makes if routing offers the tool.
visits:
  - [4, {en: "Are the headphones in stock?", zh: 这款耳机还有货吗}, query_stock, {product_id: P10023}]
  - [2, {en: "Is the keyboard back in stock?", zh: 键盘还缺货吗}, query_stock, {product_id: P10024}]
  - [4, {en: "Where is my order A1002?", zh: 我的订单 A1002 发货了吗}, query_order, {order_id: A1002}]
  - [2, {en: "What is the shipping time to Hangzhou?", zh: 寄到杭州几天能到}, estimate_delivery, {product_id: P10025, city: {en: Hangzhou, zh: 杭州}}]
  - [2, {en: "What is the shipping time to Chengdu?", zh: 寄到成都几天能到}, estimate_delivery, {city: {en: Chengdu, zh: 成都}}]
  - [2, {en: "Is P10023 available, and if so when would I get it in Suzhou?", zh: P10023 有现货的话哪天能到苏州}, stock_and_delivery, {product_id: P10023, city: {en: Suzhou, zh: 苏州}}]
  - [1, {en: "Does my coupon WELCOME10 still work?", zh: 优惠码 WELCOME10 还能用吗}, check_discount, {code: WELCOME10}]
  - [1, {en: "My coupon was refused. The code is SUMMER20", zh: 我的优惠码 SUMMER20 用不了}, check_discount, {code: SUMMER20}]
  - [1, {en: "Could I see the size chart for L?", zh: L 码的尺码是多少}, size_guide, {size: L}]
  - [1, {en: I want a refund for A1003, zh: A1003 我要退款}, refund_order, {order_id: A1003}]
  - [1, {en: Please refund the keyboard in A1004, zh: A1004 的键盘帮我退款}, refund_order, {order_id: A1004}]
  - [5, {en: "How is repair R2001 going?", zh: 维修单 R2001 到哪一步了}, repair_status, {ticket: R2001}]
  - [4, {en: "Is repair 2002 done yet?", zh: 维修单 2002 还要多久}, repair_status, {ticket: "2002"}]
  - [3, {en: "Have you mended R2003?", zh: R2003 修好没}, repair_status, {ticket: R2003}]
  - [2, {en: "A1001 came late. Can I have a voucher?", zh: A1001 送晚了，有补偿吗}, issue_voucher, {order_id: A1001, amount: 20}]
  - [1, {en: I want compensation for waiting on A1002, zh: A1002 等太久了，我要补偿}, issue_voucher, {order_id: A1002, amount: 30}]
  - &large [1, {en: The box of A1004 was crushed. I want 120 yuan in compensation, zh: A1004 的盒子压坏了，我要 120 元补偿}, issue_voucher, {order_id: A1004, amount: 120}]
  - [2, &postage {en: "Who pays the postage for an exchange?", zh: 换货的运费谁出}, exchange_policy, {query: *postage}]
  - [1, &opened {en: "Can I exchange opened earbuds?", zh: 耳机拆封了还能换货吗}, exchange_policy, {query: *opened}]
  - [2, {en: "Can I get an invoice for my company?", zh: 可以开发票吗}, null, {}]
  - [1, {en: Please send me an invoice, zh: 怎么申请发票}, null, {}]
  - [1, {en: "Do you offer gift wrap?", zh: 能包装成礼物吗}, null, {}]
waiting: *large
