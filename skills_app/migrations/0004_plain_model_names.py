"""Renames three models. Their tables keep their names."""

import django.db.models.deletion
from django.db import migrations, models

RENAMED = {"Canary": "Trial", "Mention": "SkillUse", "Tally": "DailyUsage"}


class Migration(migrations.Migration):
    dependencies = [("skills_app", "0003_fill_change_lifecycle")]
    operations = [
        *(migrations.AlterModelTable(old, f"skills_app_{old.lower()}") for old in RENAMED),
        *(migrations.RenameModel(old, new) for old, new in RENAMED.items()),
        migrations.AlterField(
            model_name="skilluse",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="skill_uses", to="skills_app.run"
            ),
        ),
        migrations.AlterField(
            model_name="trial",
            name="change",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="trial", to="skills_app.change"
            ),
        ),
        migrations.AlterField(
            model_name="trial",
            name="environment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="trials",
                to="skills_app.environment",
            ),
        ),
    ]
