"""The app: pages served to this computer alone. It has no statistics and no reading rules.

The folder is not called `app`, which would hide the function `bayeside.app`.
"""
