from django.urls import path

from . import views

urlpatterns = [
    path("demo/", views.welcome, name="demo"),
    path("demo/open/<secret>/", views.open_link, name="demo-open"),
    path("demo/role/", views.switch_role, name="demo-role"),
]
