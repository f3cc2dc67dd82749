from django.db import migrations, models

import skills_app.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("skills_app", "0004_plain_model_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="routedmessage",
            name="called",
            field=skills_app.models.fields.JsonTextField(default=list),
        ),
        migrations.AddField(
            model_name="routedmessage",
            name="last_reply",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="routedmessage",
            name="memory",
            field=skills_app.models.fields.JsonTextField(default=dict),
        ),
        migrations.AddField(
            model_name="routedmessage",
            name="waiting",
            field=skills_app.models.fields.JsonTextField(default=list),
        ),
    ]
