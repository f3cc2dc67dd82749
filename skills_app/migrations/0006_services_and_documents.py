import django.core.validators
import django.db.models.deletion
import skills_app.models.connections
import skills_app.models.fields
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('skills_app', '0005_guards_and_conversations'),
    ]

    operations = [
        migrations.CreateModel(
            name='ImportedSkill',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=64)),
                ('former_name', models.CharField(max_length=64)),
                ('revision', models.PositiveIntegerField()),
                ('warnings', skills_app.models.fields.JsonTextField(default=list)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ImportJob',
            fields=[
                ('claim', models.UUIDField(null=True)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('due_at', models.DateTimeField(db_index=True, null=True)),
                ('percent_done', models.PositiveSmallIntegerField(default=0)),
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('language', models.CharField(max_length=16)),
                ('filename', skills_app.models.fields.JsonTextField(default=str)),
                ('is_preview', models.BooleanField(default=False)),
                ('key_name', models.CharField(max_length=64)),
                ('ciphertext', models.TextField()),
                ('options', skills_app.models.fields.JsonTextField(default=dict)),
                ('instructions', skills_app.models.fields.JsonTextField(default=dict)),
                ('total', models.PositiveIntegerField(null=True)),
                ('report', skills_app.models.fields.JsonTextField(null=True)),
                ('refusal', skills_app.models.fields.JsonTextField(default=list)),
                ('is_too_large', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'ordering': ['-created_at'],
            },
        ),
        migrations.CreateModel(
            name='RunFile',
            fields=[
                ('id', models.UUIDField(primary_key=True, serialize=False)),
                ('media_type', models.CharField(max_length=255)),
                ('name', models.CharField(blank=True, max_length=255)),
                ('content', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='Score',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='score', serialize=False, to='skills_app.run')),
                ('points', models.PositiveSmallIntegerField()),
                ('counted_points', models.PositiveSmallIntegerField(null=True)),
                ('is_counted', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='UpstreamSession',
            fields=[
                ('key', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('key_name', models.CharField(max_length=64)),
                ('ciphertext', models.TextField()),
                ('used_at', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='UserTokens',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='skills_app.run')),
                ('key_name', models.CharField(max_length=64)),
                ('ciphertext', models.TextField()),
                ('given_at', models.DateTimeField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name='dailyguardusage',
            name='one_daily_guard_usage',
        ),
        migrations.RemoveConstraint(
            model_name='dailyusage',
            name='one_tally',
        ),
        migrations.AddField(
            model_name='agent',
            name='zone',
            field=models.CharField(blank=True, default='', help_text='Such as Asia/Shanghai. It applies to times in its calls that state no offset.', max_length=64, validators=[skills_app.models.fields.validate_zone], verbose_name='Time zone of its users'),
        ),
        migrations.AddField(
            model_name='check',
            name='passages',
            field=skills_app.models.fields.JsonTextField(null=True),
        ),
        migrations.AddField(
            model_name='connection',
            name='encoding',
            field=models.CharField(blank=True, default='', help_text='Such as GBK. Only for a service that declares none, or the wrong one.', max_length=40, validators=[skills_app.models.connections.validate_encoding], verbose_name='Encoding of its replies'),
        ),
        migrations.AddField(
            model_name='connection',
            name='zone',
            field=models.CharField(blank=True, default='', help_text='Such as Asia/Shanghai. It applies to those that state no offset.', max_length=64, validators=[skills_app.models.fields.validate_zone], verbose_name='Time zone of its dates and times'),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='ca_certificates',
            field=models.TextField(blank=True, default='', help_text='Its certificates as PEM. They are trusted beside the public ones.', validators=[django.core.validators.MaxLengthValidator(64000)], verbose_name='Private CA'),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='client_certificate',
            field=models.TextField(blank=True, default='', help_text='As PEM, followed by any intermediate certificates.', validators=[django.core.validators.MaxLengthValidator(64000)], verbose_name='Client certificate'),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='more_ciphertext',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='more_credentials',
            field=skills_app.models.fields.JsonTextField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='more_key_name',
            field=models.CharField(blank=True, default='', max_length=64),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='proxy_url',
            field=models.CharField(blank=True, default='', help_text='Such as http://proxy.example:3128.', max_length=500, verbose_name="The proxy's address"),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='proxy_username',
            field=models.CharField(blank=True, default='', max_length=200, verbose_name="The proxy's username"),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='secret_from',
            field=models.CharField(blank=True, default='', help_text='Such as user_token. The agent sends it with each call, and it stands in for the secret.', max_length=64, verbose_name='Context value that holds the token'),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='token_auth',
            field=models.CharField(choices=[('auto', 'Try both ways'), ('basic', 'In the header (Basic)'), ('body', 'In the body')], default='auto', max_length=8, verbose_name="Where the client's ID and secret go"),
        ),
        migrations.AddField(
            model_name='connectionvalue',
            name='token_parameters',
            field=skills_app.models.fields.JsonTextField(blank=True, default=dict, help_text='One name = value a line, such as audience = https://api.example.com.', verbose_name='More parameters for the token request'),
        ),
        migrations.AddField(
            model_name='dailyguardusage',
            name='minute',
            field=models.PositiveSmallIntegerField(db_default=720, default=720),
        ),
        migrations.AddField(
            model_name='dailyguardusage',
            name='release',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='connection',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='handed_over',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='itemized',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='messages',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='minute',
            field=models.PositiveSmallIntegerField(db_default=720, default=720),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='request',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='score_points',
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='scores',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='setup',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='dailyusage',
            name='stopped',
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='environment',
            name='rerouted_in',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='languagemodel',
            name='reasoning_effort',
            field=models.CharField(blank=True, choices=[('', "The model's default"), ('none', 'No reasoning'), ('minimal', 'Minimal'), ('low', 'Low'), ('medium', 'Medium'), ('high', 'High'), ('xhigh', 'Extra high'), ('max', 'Highest')], default='', help_text='Less is faster. Not every model takes every level, so test it.', max_length=16, verbose_name='Reasoning effort'),
        ),
        migrations.AddField(
            model_name='personaltoken',
            name='access',
            field=models.CharField(choices=[('read', 'Read'), ('edit', 'Read and edit drafts'), ('submit', 'Read, edit and submit'), ('all', 'All that I may do')], default='all', max_length=8, verbose_name='What it may do'),
        ),
        migrations.AddField(
            model_name='personaltoken',
            name='expires_at',
            field=models.DateTimeField(blank=True, null=True, verbose_name='Expires'),
        ),
        migrations.AddField(
            model_name='personaltoken',
            name='teams',
            field=skills_app.models.fields.JsonTextField(blank=True, default=list, verbose_name='Teams'),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='is_counted',
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='matches_now',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='routedmessage',
            name='release',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='run',
            name='end_user',
            field=models.CharField(blank=True, default='', max_length=64),
        ),
        migrations.AddField(
            model_name='run',
            name='trace_context',
            field=skills_app.models.fields.JsonTextField(default=dict),
        ),
        migrations.AlterField(
            model_name='connectionvalue',
            name='auth_name',
            field=models.CharField(blank=True, max_length=200, verbose_name='Header, query parameter or client ID'),
        ),
        migrations.AlterField(
            model_name='connectionvalue',
            name='scope',
            field=models.CharField(blank=True, max_length=500, verbose_name='Scope'),
        ),
        migrations.AlterField(
            model_name='connectionvalue',
            name='token_url',
            field=models.CharField(blank=True, max_length=500, verbose_name='Token URL'),
        ),
        migrations.AlterField(
            model_name='dailyusage',
            name='release',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name='dailyusage',
            name='skill',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='skills_app.skill'),
        ),
        migrations.AlterField(
            model_name='languagemodel',
            name='base_url',
            field=models.CharField(help_text="Of an OpenAI-compatible service. It usually ends in /v1. For Azure OpenAI, paste the deployment's address with its api-version.", max_length=500, verbose_name='Base URL'),
        ),
        migrations.AlterField(
            model_name='skilluse',
            name='cause',
            field=models.CharField(blank=True, choices=[('arguments', 'Arguments'), ('description', 'Description'), ('routing', 'Routing'), ('upstream', 'The service'), ('connection', 'The connection'), ('request', 'The request'), ('setup', 'The setup')], max_length=16),
        ),
        migrations.AddIndex(
            model_name='dailyusage',
            index=models.Index(fields=['environment', 'release'], name='usage_by_release'),
        ),
        migrations.AddIndex(
            model_name='routedmessage',
            index=models.Index(condition=models.Q(('is_counted', False)), fields=['id'], name='uncounted_messages'),
        ),
        migrations.AddConstraint(
            model_name='dailyguardusage',
            constraint=models.UniqueConstraint(fields=('environment', 'day', 'minute', 'release', 'skill', 'guard'), name='one_daily_guard_usage'),
        ),
        migrations.AddConstraint(
            model_name='dailyusage',
            constraint=models.UniqueConstraint(fields=('environment', 'day', 'minute', 'release', 'skill'), name='one_tally'),
        ),
        migrations.AddConstraint(
            model_name='dailyusage',
            constraint=models.UniqueConstraint(condition=models.Q(('skill', None)), fields=('environment', 'day', 'minute', 'release'), name='one_tally_of_no_skill'),
        ),
        migrations.AddField(
            model_name='importjob',
            name='team',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='skills_app.team'),
        ),
        migrations.AddField(
            model_name='importjob',
            name='token',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='skills_app.personaltoken'),
        ),
        migrations.AddField(
            model_name='importjob',
            name='user',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='importedskill',
            name='job',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='written', to='skills_app.importjob'),
        ),
        migrations.AddField(
            model_name='runfile',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='files', to='skills_app.run'),
        ),
        migrations.AddIndex(
            model_name='score',
            index=models.Index(condition=models.Q(('is_counted', False)), fields=['run'], name='uncounted_scores'),
        ),
    ]
