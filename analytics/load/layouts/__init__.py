"""The exports whose rows mean something that their columns' names do not tell. Each is rewritten as a plain shop."""

from analytics.load.layouts.etsy import ETSY
from analytics.load.layouts.paypal import PAYPAL
from analytics.load.layouts.shopify import SHOPIFY
from analytics.load.layouts.square import SQUARE
from analytics.load.layouts.stripe import STRIPE

LAYOUTS = (SHOPIFY, STRIPE, PAYPAL, SQUARE, ETSY)
