from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('access', '0006_no_profiles_for_sso'),
    ]

    operations = [
        migrations.DeleteModel(
            name='Revision',
        ),
        migrations.AlterField(
            model_name='accountorigin',
            name='created_by_name',
            field=models.CharField(default='', editable=False, max_length=150),
        ),
        migrations.AlterField(
            model_name='token',
            name='created_by_name',
            field=models.CharField(default='', editable=False, max_length=150),
        ),
    ]
