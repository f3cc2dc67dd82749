import django.db.models.deletion
import skills_app.models.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('skills_app', '0004_plain_model_names'),
    ]

    operations = [
        migrations.AddField(
            model_name='change',
            name='guarded_teams',
            field=models.ManyToManyField(blank=True, related_name='+', to='skills_app.team'),
        ),
        migrations.AddField(
            model_name='check',
            name='guards',
            field=skills_app.models.fields.JsonTextField(null=True),
        ),
        migrations.AddField(
            model_name='conversation',
            name='memory',
            field=skills_app.models.fields.JsonTextField(default=dict),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='called',
            field=skills_app.models.fields.JsonTextField(default=list),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='last_reply',
            field=models.TextField(blank=True, db_default='', default=''),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='memory',
            field=skills_app.models.fields.JsonTextField(default=dict),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='waiting',
            field=skills_app.models.fields.JsonTextField(default=list),
        ),
        migrations.AddField(
            model_name='run',
            name='facts',
            field=skills_app.models.fields.JsonTextField(default=dict),
        ),
        migrations.AddField(
            model_name='run',
            name='repeats',
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name='team',
            name='supervisors',
            field=models.ManyToManyField(blank=True, related_name='supervised_teams', to=settings.AUTH_USER_MODEL, verbose_name='Supervisors'),
        ),
        migrations.AlterField(
            model_name='run',
            name='waiting_for',
            field=models.CharField(blank=True, choices=[('confirmation', 'Confirmation'), ('input', 'Input'), ('supervisor', 'Supervisor')], max_length=16),
        ),
        migrations.AlterField(
            model_name='skilluse',
            name='outcome',
            field=models.CharField(choices=[('succeeded', 'Worked'), ('absorbed', 'Answered by a fallback'), ('refused', 'Refused or handed over'), ('failed', 'Failed'), ('waiting', 'Waiting for the user or a supervisor')], max_length=16),
        ),
        migrations.CreateModel(
            name='SessionFacts',
            fields=[
                ('key', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('session', models.CharField(blank=True, max_length=200)),
                ('facts', skills_app.models.fields.JsonTextField(default=dict)),
                ('expires_at', models.DateTimeField(db_index=True)),
                ('holder', models.UUIDField(null=True)),
                ('claim', models.UUIDField(null=True)),
                ('agent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='skills_app.agent')),
            ],
        ),
        migrations.CreateModel(
            name='DailyGuardUsage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('guard', models.CharField(max_length=200)),
                ('calls', models.PositiveBigIntegerField(default=0)),
                ('stopped', models.PositiveBigIntegerField(default=0)),
                ('unworkable', models.PositiveBigIntegerField(default=0)),
                ('would_stop', models.PositiveBigIntegerField(default=0)),
                ('escalated', models.PositiveBigIntegerField(default=0)),
                ('allowed', models.PositiveBigIntegerField(default=0)),
                ('denied', models.PositiveBigIntegerField(default=0)),
                ('environment', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='skills_app.environment')),
                ('skill', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='skills_app.skill')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('environment', 'day', 'skill', 'guard'), name='one_daily_guard_usage')],
            },
        ),
        migrations.CreateModel(
            name='Escalation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('step', models.CharField(max_length=2000)),
                ('token', models.CharField(max_length=64)),
                ('entry', models.CharField(default='', max_length=64)),
                ('call_hash', models.CharField(db_index=True, max_length=64)),
                ('entry_hash', models.CharField(db_index=True, default='', max_length=64)),
                ('skill_name', models.CharField(max_length=64)),
                ('guard', models.TextField()),
                ('require', models.TextField()),
                ('message', models.TextField(blank=True)),
                ('tool', models.CharField(max_length=64)),
                ('arguments', skills_app.models.fields.JsonTextField(default=dict)),
                ('saw', skills_app.models.fields.JsonTextField(default=dict)),
                ('sensitive', skills_app.models.fields.JsonTextField(default=list)),
                ('answer', models.CharField(blank=True, max_length=16)),
                ('answered_at', models.DateTimeField(null=True)),
                ('note', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('expires_at', models.DateTimeField(db_index=True)),
                ('answered_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='escalations', to='skills_app.run')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='skills_app.team')),
            ],
            options={
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('answer', '')), fields=('run',), name='one_unanswered_escalation_per_run')],
            },
        ),
        migrations.CreateModel(
            name='ProposalJob',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('claim', models.UUIDField(null=True)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('due_at', models.DateTimeField(db_index=True, null=True)),
                ('percent_done', models.PositiveSmallIntegerField(default=0)),
                ('draft_kind', models.CharField(max_length=16)),
                ('language', models.CharField(max_length=16)),
                ('proposals', skills_app.models.fields.JsonTextField(null=True)),
                ('error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('skill', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='skills_app.skill')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('skill', 'draft_kind', 'user'), name='one_proposal_job')],
            },
        ),
    ]
