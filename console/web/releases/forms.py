"""The forms that switch a skill off, and return to an earlier release."""

from django import forms
from django.utils.translation import gettext_lazy as _


class SwitchOffForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=500, required=False)


class RollBackForm(forms.Form):
    live = forms.IntegerField(widget=forms.HiddenInput)
