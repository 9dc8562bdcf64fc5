"""What things are called. Patterns match whole squashed names; in a tuple, the likeliest comes first."""

ID = "(id|uuid|guid|key|sk|no|nr|num|nbr|number|nummer|numero|code|ref)"
WHEN = "(at|on|date|time|datetime|timestamp|ts|dt)?(utc|gmt|ms)?"
SECRET = (
    r".*(passw|pwd|passhash|passphrase|passcode|token|secret|salt|digest|credential|cvv|cardnumber|creditcard"
    r"|(api|access|private|public|auth|activation|session|licen[cs]e|encryption|secure|reset|ssh|signing"
    r"|recovery|stream|otp)key|(verification|confirmation|reset|recovery|backup|security|auth)code).*"
    r"|(user)?pass|otp.*|.*totp.*|pin(code)?|ssn|hash|key"
)

# People
CUSTOMER = "customer|cust|client|buyer|shopper|purchaser|cliente|kunde|kunden|klant"
USER = "user|usr|usuario|utilisateur|benutzer"
MEMBER = (
    "member|subscriber|patron|guest|patient|student|learner|player|donor|passenger|rider|reader|listener"
    "|viewer|visitor|borrower|renter|attendee|consumer|household|reviewer|supporter|backer"
)
LOOSE_PERSON = "account|person|profile|contact|partner|party"
PERSON = f"{CUSTOMER}|{USER}|{MEMBER}"
_WORKER = (
    "staff|employee|admin|agent|salesrep|salesperson|salesman|manager|operator|seller|vendor"
    "|supplier|driver|courier|teacher|instructor|doctor|artist|director|cashier|clerk|shipper"
)
STAFF = f".*({_WORKER}|actor|author$).*"
#: Links to the users that name someone other than the one whose activity it is, as an actor or author is not.
BYSTANDER = f".*({_WORKER}|approv|cancel|updat|modif|delet|assign|process|handl|refer|invit|verif|target|recipient).*"
OWNER = f"{PERSON}|{LOOSE_PERSON}|owner|author|actor|payer|(placed|ordered|bought|purchased)by|u"
#: One person's id, in a shop that makes a customer row for every order.
LASTING_CUSTOMER_ID = f"({CUSTOMER})unique{ID}"
CUSTOMER_ID = (LASTING_CUSTOMER_ID, f"({CUSTOMER}){ID}|id({CUSTOMER})")
PERSON_COLUMN = (
    *CUSTOMER_ID,
    f"({USER}|{MEMBER}){ID}|id({USER}|{MEMBER})|uid",
    f"{PERSON}|(account|person|profile|distinct){ID}",
    f"({PERSON})?email(address)?",
    f"({PERSON})(name|hash)|(anonymous|userpseudo|fullvisitor|device|cookie)id",
)
FIRST_NAME = ("firstname|givenname|forename|fname|first|prenom|vorname", "(contact|billing|.*user|customer)firstname")
#: A person's even in a table of other things, where a plain name is not.
PERSONS_NAME = f"fullname|realname|contactname|({CUSTOMER}|{MEMBER})(full)?name"
FULL_NAME = (PERSONS_NAME, "name|nombre|nome", "displayname")
GENDER = (f"({PERSON})?(gender|sex)",)
IP = (
    "(current|last)(signin|login|seen|known)?ip(addr|address)?",
    "ip(addr|address|v4|v6)?|(client|remote|user)(ip|addr)(address)?",
    ".*(signup|registration|register|registered|login|signin|created|creation)ip(addr|address)?",
)
COUNTRY = (f"({PERSON})?country(code|iso|iso2|name|region|regioncode)?", "(billing|address|home)country(code)?|nation")
JOINED = f"(date)?(signedup|signup|joined|join|registered|registration|register|enrolled){WHEN}|(member|customer)since"
SIGNED_UP = (JOINED, f"(date|account)?(created|create|creation|inserted|added|add){WHEN}")
EMAIL = (".*email(address)?",)
BUYERS_EMAIL = (f"({PERSON}|guest|billing|contact|order|payer|receipt|primary)?(e?mail)(address|adresse)?",)
PLACE = ".*(address|city|country|countryregion|nation|province|state|region|location)"
#: These match the last word of a name.
NOT_A_MEASURE = {
    "keys": r"(?!.*(paid|valid|bid|droid|quid|grid|brid|kid|hockey|whiskey|turkey)$).*(id|key)|.*edby|by|index|idx",
    "codes": r".*(code|zip|phone|number|latitude|longitude|version|offset|timezone|prefix|checksum)|lat|lng|lon|tel"
    r"|postal|mobile|fax|ip|address|(account|customer|phone|member|serial)?no|nr",
    "enums": r".*(status|type|category)|state|kind|role|gender|sex|group|segment|tier|plan|locale|language|country"
    r"|region|source|channel|occupation|permission|mask|enum|flag",
}
BOOKKEEPING = r"failed(login)?attempt(count)?|unnamed\d*|row(num)?"

# Rows that do not count
DELETED = f"(is|date)?(soft)?(deleted|delete|deletion|discarded|removed|erased|anonymi[sz]ed){WHEN}(flag)?"
DELETED += "|isdel|delflag"
NOT_A_CUSTOMER = (
    "(is)?(staff|admin|administrator|superuser|superadmin|employee|bot|robot|system|internal"
    "|test(user|account|customer)?)"
)
ROLE = "(u|user|account)?(role|type)(name|as)?|kind"
STAFF_ROLE = (
    "(role)?(super|site|sys)?(adm|admin|administrator|staff|employee|moderator|support|bot|system|superuser"
    "|manager|cashier|driver|courier|instructor|teacher|test|internal)(user)?"
)
GUEST = r"(guest|anonymous|anon|walkin|cash)(customer|user|checkout|sale|account)?"
NEVER_HAPPENED = (
    f"(is|date)?(cancell?ed|cancel|cancell?ation|voided|void|test|draft){WHEN}|is(cart|basket|quote|sandbox)|testmode"
)
CALLED_OFF = f"{NEVER_HAPPENED}|(is|date)?refunded{WHEN}"
#: Whatever its state, no money came unless these are set.
REAL_MONEY = "(is)?(livemode|captured)"
#: A refund is only asked for until such a flag is set.
GRANTED = "(is)?(approved|accepted|processed|completed?|success|successful)"
REFUSED = f"(is)?(rejected|declined|denied|failed){WHEN}"
WENT_THROUGH = "(is)?(paid|completed?|ordered|placed|valid|checkedout|success|successful)"
COPY = r"(old|tmp|temp|backup|archived?|legacy|deleted|test|staging).+|.+(old|tmp|temp|backup|bak|archive|copy)\d*"

# Activity: how surely each name means that something was bought, or done.
LINES = r".*(item|line|detail|product|position|positionen|row|entry|content)|(item|iten|line|detal|detail|ligne).*"
ACTIVITY = (
    (r".*(purchaseorder|workorder|cart|wishlist|quote|draft|return|refund|payout|pledge|creditnote|creditmemo).*", 0),
    (r".*(order|sale|purchase|pedido|commande|bestellung|bestellungen|venta)", 10),
    (r".*(invoice|rental|booking|reservation|receipt|factura)", 9),
    (r".*(transaction|txn|ride|trip|bill|loan)|.*(order|sale|invoice|purchase)(item|line|detail|history)", 7),
    (r".*(payment|charge|donation|contribution)", 6),
    (r".*(event|rating|view|click|clickstream|play|listen|interaction|activity|stream|watch|action).*", 4),
    (r".*(like|favou?rite|visit|enroll?ment|checkin|download|vote|bookmark|subscription|ticket|hit)", 3),
    (r".*(post|comment|log|history|message|answer|usage|appointment|attendance)", 2),
)
SALE = 6
#: Seldom sales, but a shop with no other table may keep them here.
MAYBE_SALES = r".*(cart|basket|purchaseorder)"
HOUSEKEEPING = (
    r".*(session|token|password|notification|address|audit|role|permission|setting|preference|profile|meta"
    r"|identity|credential|device|migration|job|method|card|cart|basket|wishlist|quote|coupon|adminlog"
    r"|consent|oauth|apikey|group|refund|return|payout|wallet|balance|stat|summary|invitation|account)"
    r"(item|line|entry|log|reset|history)?"
)
NOT_LINES = (
    r".*(payment|refund|return|shipment|shipping|delivery|history|status|tax|review|note|comment|log|event"
    r"|coupon|discount|adjustment|fulfill?ment|creditmemo|cart|download).*"
)
LENDING = r".*(loan|rental|hire)"
#: A payment processor's own record of a user.
BILLING_PROFILE = r".*(pay|payment|stripe|billing|paddle|braintree)customer"
PAYMENTS = r".*(payment|charge|transaction)"
BILLS = r".*(invoice|bill)"
REFUNDS = r".*(refund|return|creditmemo|creditnote)"
CREDITS = r".*(credit(memo|note|slip)?|slip|rma)(item|line|detail)?"
RECORD_OF_CHANGES = r".*(history|log|audit|version|transition|comment)"
#: A copy of rows that is kept for listing them.
MIRROR = r".*(grid|index|cache|aggregated?|lookup).*|.*(item|line|payment|invoice|transaction)(history|audit|version)"
DISPUTES = r".*(dispute|chargeback)"
#: What a payment or a bill can be for, other than an order.
PAID_FOR = r".*(subscription|membership|enroll?ment|registration|appointment|ticket)"
SALE_ID = (
    f"(sale)?(order|invoice|receipt|bill|bestell|auftrags?|rechnungs?){ID}|id(order|invoice)|order|invoice",
    f"(transaction|txn|basket|purchase|sale|booking){ID}",
)
ORDER_COLUMN = (*SALE_ID, f"(user)?(session|visit){ID}|usersession")
OCCURRED = (
    f"(date)?(order|ordered|orderpurchase|purchase|purchased|placed|invoice|sale|sold|transaction|txn|booking"
    f"|booked|rental|rented|occurred|event|issued){WHEN}",
    f"(date)?(created|create|creation|inserted|added|add){WHEN}|{WHEN}|t|day",
    f"(date)?(completed|paid|payment|submitted|confirmed|started|start|rated|viewed|clicked|played){WHEN}",
)
COMPLETED = (f"(date)?(completed|placed|checkedout|checkoutcompleted|submitted){WHEN}",)
NOT_WHEN_IT_HAPPENED = r".*(updat|modif|delet|expir|birth|due|requir|cancel|return|limit|estimat|lastedit).*"
TIME_LIKE = r".*(edat|edon|date|time|timestamp|ts|dt)|date.*"
POSITION = ("addtocartorder|position|(order|invoice)?line(no|num|number)|sequence|seq|step",)
SEQUENCE = ("ordernumber|ordersequence|sequence|seq|step|position",)
WORKFLOW_STATE = "(order|current|aasm|workflow)?state|estado|statut"
STATE = (
    "(order|invoice|booking|sale|transaction)?status(code|name)?",
    WORKFLOW_STATE,
    "(current|latest|last|workflow)(order)?status|(order)?stage",
)
DELIVERY_STATE = "(delivery|shipping|shipment|fulfill?ment)(status|state)"
PAYMENT_STATE = "(payment|financial)(status|state)"
EVENT_TYPE = ("(event|action|activity|interaction|behaviou?r|transaction|txn)(type|name)?|type|kind",)
BUYING = r".*(purchase|purchased|buy|bought|transaction|sale|paid|payment|ordercompleted|orderplaced)|order"
REFUNDING = r".*(refund|return|chargeback|creditnote)(ed)?"
#: Kinds of row in a ledger that buy nothing, each with a kind that must be there too: a deposit can be a part payment.
NOT_SPENDING = (
    (r".*(deposit|topup|withdraw(al)?|payout|transfer)", r".*(topup|withdraw(al)?|payout)|purchase"),
    (r"(pre)?auth(ori[sz](e|ation))?|hold", "capture|sale|charge"),
    (r"void|quote|quotation|estimate|proforma|draft|test", ".*"),
)

# Money
MINOR = "(in)?(cent|minor|minorunit|pence|penny|paise)"
UNIT = f"({MINOR}|usd|eur|gbp|amount|value)?"
PLAIN_QUANTITY = "(quantity|qty)(ordered|sold|purchased)?|(order|ordered|product|item|sale)(quantity|qty)"
SURE_QUANTITY = (
    PLAIN_QUANTITY,
    "unit(sold)?|count|cantidad|quantite|quantidade|menge|playcount|play|numitem",
    "(num|numberof|noof)(ticket|seat)|(ticket|seat)(count|quantity|qty|booked)",
)
QUANTITY = (
    *SURE_QUANTITY,
    "(num|number|numberof|noof|total)(item|unit|piece|copy)|(item|unit|product)count|qnty|qte|piece|pc",
    "(?!.*(return|refund|cancel|ship|deliver|pick|fulfil|stock|avail|hand|remain|min|max|per|discount|free|id$))"
    "(.*(quantity|qty)|(quantity|qty)(?!.*(price|unit|type)).*)",
)
#: A price for a stretch of time, which says nothing without the length of it.
RATE = f"((night|hour)(ly)?|day|daily)(rate|price){UNIT}|(price|rate)per(night|day|hour){UNIT}"
#: May be what the shop paid, and not the customer.
COST_OR_RATE = f"unitcost{UNIT}|rate"
SELLING_PRICE = (
    f"(net|sale|selling|sold|paid|purchase|final)(unit)?price{UNIT}|(unit)?price(net|paid|excltax|at.*){UNIT}",
    f"(unit|item|ticket|seat)price{UNIT}|price(each|unit|per(unit|item|ticket|seat)){UNIT}|unit(amount|value){UNIT}|{RATE}",
    f"(product)?price{UNIT}|(precio|preco|prix)(unitario|unitaire)?|(einzel)?preis",
)
PRICE = (*SELLING_PRICE, COST_OR_RATE)
#: For a line with no better name for what was paid.
ANY_PRICE = "(?!.*(cost|total|tax|vat|discount|shipping|list|compare|type|id$)).*price.*|soldfor"
LIST_PRICE = f"(list|retail|base|regular)price{UNIT}"
REDUCED_PRICE = f"(discount(ed)?|offer|special|promo)(unit)?price{UNIT}|(unit)?priceafterdiscount{UNIT}"
LINE_TOTAL = (
    f"(line)?net(amount|total|revenue|sale|value){UNIT}|totalnet{UNIT}|final(amount|total){UNIT}",
    f"(line|row|item|extended|ext)(total|amount|price|subtotal){UNIT}|(price)?subtotal{UNIT}",
    f"(total|sale|purchase|transaction)(price|amount|sale|value|cost|spent){UNIT}|(total|amount|revenue|sale){UNIT}",
    "(gesamt)?(betrag|summe)|gesamtpreis|importe|montant",
    f"(amount|value)sold{UNIT}",
)
SURE_TOTAL = (
    f"(final|payable)(amount|total){UNIT}|payable|(amount|total)(payable|afterdiscount){UNIT}",
    f"(order|invoice|grand)?total(price|amount|paid|due|cost|value|sum|spent)?{UNIT}|amounttotal{UNIT}",
    f"(order|invoice|payment|transaction|purchase|sale|net|paid|final|booking)?(amount|revenue){UNIT}"
    f"|(order|payment|transaction|purchase)value{UNIT}|amountpaid{UNIT}",
    f"(gross|donation|contribution|charged?|bill|billed|billing|cart|checkout|fare)(amount|total){UNIT}"
    f"|amount(charged|billed|gross|received|captured|due){UNIT}",
)
ORDER_TOTAL = (
    *SURE_TOTAL,
    f"(subtotal|fare|fee|cost|sale|spend|spent|dollar|importe|montant|betrag|valor){UNIT}|{MINOR}",
)
_SUM = "total|amount|sum|value|price|revenue"
_WHOSE = "order|line|item|row|product|invoice|sale|purchase|booking"
_WHICH = "final|net|gross|grand|paid|bill|(incl?|excl?|ex|with|without|before|after)(tax|vat)"
#: Any name made only of such words, for a sale that has no better one. In a log, a value need not be money.
ANY_TOTAL = f"({_SUM}|{_WHOSE}|{_WHICH})*({_SUM}|total(charge|payment))({_WHICH})*{UNIT}"
SUBTOTAL = f"(subtotal|itemtotal|totalproduct|netamount|amountuntaxed){UNIT}"
DISCOUNT = (
    f"(line|item|unit|unitprice|total|coupon|promo|promotion|voucher)?discount(percent|percentage|pct|rate|total|perunit)?{UNIT}",
    f"discount(applied|given){UNIT}|applieddiscount{UNIT}|(percent|percentage|pct|amount)off{UNIT}",
    "disc(percent|pct|rate|amount)",
)
REFUNDED = (f"(amountrefunded|refund(ed)?amount|totalrefund(ed)?|refund(ed)?total){UNIT}|refund(ed)?{MINOR}",)
RETURNED = "(returned|return|refunded)(quantity|qty)|(quantity|qty)(returned|refunded)"
CHARGE = "(shipping|freight|postage|delivery)(fee|cost|charge)?|(sale)?tax|vat|tip"
TAX = (f"(line|item|total)?(tax|vat)(total)?{UNIT}",)
#: The proof finds its way by arithmetic. These only say which way to try first, and what needs no question.
MONEY_LIKE = (
    r".*(total|amount|amt|price|sum|value|paid|revenue|gross|net|cent|money|fee|charge|tax|discount|refund|credit).*"
)
NOT_MONEY = (
    r".*(weight|qty|quantity|(?<!dis)(?<!ac)count|volume|length|width|height|depth|latitude|longitude|distance|duration|point"
    r"|days|hours|since|score|rating|position|sort|version|exchange|conversion|stock|attempt|commission|profit|margin|wholesale|payout).*"
    r"|.*(tax|vat|currency|global|order|base)(rate|percent)\d*|.*cost(price)?|lat|lng|lon|total(item|unit|seat|ticket|guest|night|person|people|room)|num.*|.*(day|hour|minute|dow|week|month|year)|age"
)
ONLY_ADDS = (
    r".*(tax|vat|ship|freight|postage|deliver|handling|gratuity|duty|surcharge|wrap|insurance|versand|mwst).*"
    r"|.*(fee|tip|gst|hst|pst|iva|tva|(service|booking|packing|extra)charge)(amount|total|cent|value)*"
)
#: The part of a name that says what a figure is with or without, and not what it is.
QUALIFIER = (
    r"(incl?|excl?|ex|with|without|before|after|pre|including|excluding)(tax|vat|shipping|discount)|taxable|untaxed"
    r"|(tax|vat)(inclusive|exclusive|incl?|excl?|free|basis|base)|discounted|taxed"
)
COMES_OFF = r".*(discount|coupon|promo|voucher|rebate|reduction|rabatt|remise|saving).*"
#: A means of payment, which lowers what is left to pay but not the revenue.
SETTLES = r".*(credit|wallet|gift|balance|due|outstanding|deposit|paid|change).*"
FINAL_TOTAL = (
    r"(?!.*(sub|item|line|product|goods|(?<!total)due|balance|outstanding|change|tender|remaining|original|before"
    r"|authori)).*(total|amount|paid|payable|charged|gross).*"
)
#: Tables that only break an order's price down.
PRICE_PARTS = (
    r".*(tax|ship|deliver|fulfil|carrier|discount|coupon|promo|voucher|rule|adjustment|fee|option|modifier|total"
    r"|price|address|invoice|unit|attribute).*"
)
CURRENCY_CODE = "(order|transaction|price|total|amount)?currency(code|iso|isocode)?|ccy"
CURRENCY = (CURRENCY_CODE, "currencyid|idcurrency")
#: Currencies in which few things cost hundreds of whole units.
DEAR_CURRENCIES = {"USD", "EUR", "GBP", "CAD", "AUD", "CHF", "NZD"}
#: Stripe counts in minor units, and so does a table that copies its objects.
COPIED_FROM_STRIPE = "livemode|amountrefunded|amountcaptured|applicationfeeamount"

# Items
PRODUCT = (
    "product|prod|item|article|good|merchandise|track|song|film|movie|book|title|course|game|video|episode|show"
    "|listing|dish|pizza|meal|plan|service|part|producto|produit|produkt|produto|artikel|tickettype|tickettier"
)
CONTENT = "post|topic|page|content|lesson|recipe|album|artist|business|restaurant|hotel|room|property|event|story"
VARIANT = r".*(variant|variation|inventory|sku|copy|stock|offer|edition)(item|unit|record)?"
NOT_AN_ITEM = (
    rf"{STAFF}|{PLACE}|{HOUSEKEEPING}|.*({PERSON}|status|type|currency|store|shop|warehouse|channel|tenant|site"
    r"|organi[sz]ation|company|team|territory|carrier|promotion|discount|tax|rate|date|time|language|visit"
    r"|order|invoice|payment|shipment|campaign|browser|branch|office|workspace)"
)
ITEM_ID = (
    f"({PRODUCT}){ID}|id({PRODUCT})|stockcode",
    "(product|item)?sku(id|code)?|asin|isbn|upc|ean|barcode",
    f"({CONTENT}){ID}",
)
ITEM_COLUMN = (*ITEM_ID, f"({PRODUCT})(name|title|description|purchased)?", "(page)?(url|path)|page|artist(name)?")
PRODUCT_NAME = f"({PRODUCT})(name|title)"
PLAIN_NAME = "name|title|nombre|nome|nom|label"
DESCRIPTION = "(item|product)?(description|desc)"
ITEM_NAME = (PRODUCT_NAME, PLAIN_NAME, DESCRIPTION)
CATEGORY = r".*(category|genre|department|aisle|productline|producttype|productgroup|taxon|collection|family|categoria)"
CATEGORY_COLUMN = (
    "(product|item|main|primary)?(category|genre|department)(name|code|title)?|categoria",
    "product(line|type|group|family)|itemtype|aisle|cuisine",
)
SUBCATEGORY_COLUMN = ("(product|item)?subcategory(name)?",)
WITHDRAWN = f"{DELETED}|(is)?(discontinued|discontinue|archived|retired|sellend){WHEN}"
WITHDRAWN_STATE = "archived|discontinued|inactive|disabled|deleted|draft|retired|hidden|unavailable|outofstock"
ON_OFFER = "(is)?(active|available|enabled|published|visible)"
