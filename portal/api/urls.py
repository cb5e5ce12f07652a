from django.urls import URLPattern, URLResolver, include, path, re_path
from drf_spectacular.views import SpectacularSwaggerSplitView

from portal.api.calls import batches, channels, feeds, loads, queues, records, stewards
from portal.api.problems import unknown_address
from portal.api.resource import resource
from portal.api.schema import schema

calls = [
    path("uploads", resource(post=loads.upload_file)),
    path("loads", resource(get=loads.list_loads, post=loads.open_load)),
    path("loads/<str:load>", resource(get=loads.get_load)),
    path("loads/<str:load>/records", resource(post=loads.add_records)),
    path("loads/<str:load>/submit", resource(post=loads.submit_load)),
    path("loads/<str:load>/cancel", resource(post=loads.cancel_load)),
    path("batches", resource(get=batches.list_batches)),
    path("batches/<int:batch>", resource(get=batches.get_report)),
    path("batches/<int:batch>/messages", resource(get=batches.list_messages)),
    path("batches/<int:batch>/links", resource(get=batches.list_links)),
    path("batches/<int:batch>/changes", resource(get=batches.list_changes)),
    path("batches/<int:batch>/changes.jsonl", resource(get=batches.download_changes)),
    path("batches/<int:batch>/file", resource(get=batches.download_original_file)),
    path("batches/<int:batch>/errors.xlsx", resource(get=batches.download_error_workbook)),
    path("batches/<int:batch>/approve", resource(post=batches.approve_batch)),
    path("batches/<int:batch>/decline", resource(post=batches.decline_batch)),
    path("batches/<int:batch>/undo", resource(post=batches.undo_batch)),
    path("batches/<int:batch>/cancel", resource(post=batches.cancel_batch)),
    path("batches/<int:batch>/run-again", resource(post=batches.run_batch_again)),
    path("queues", resource(get=queues.list_queues)),
    path("queues/<str:queue>/pause", resource(post=queues.pause_queue)),
    path("queues/<str:queue>/resume", resource(post=queues.resume_queue)),
    path("records/<str:entity>", resource(get=records.list_records, post=loads.publish_records)),
    path("history/<str:entity>", resource(get=records.list_history)),
    path("exports/<str:entity>", resource(get=records.export_records)),
    path("template", resource(get=records.download_template)),
    path("feeds", resource(get=feeds.list_feeds)),
    path("feeds/<str:feed>", resource(post=feeds.deliver_file)),
    path("feeds/<str:feed>/run", resource(post=feeds.run_feed)),
    path("feeds/<str:feed>/runs", resource(get=feeds.list_feed_runs)),
    path("feeds/<str:feed>/delta", resource(get=feeds.download_latest_delta)),
    path("feeds/<str:feed>/stat", resource(get=feeds.download_latest_stat)),
    path("batches/<int:batch>/delta", resource(get=feeds.download_delta)),
    path("batches/<int:batch>/stat", resource(get=feeds.download_stat)),
    path("publishers", resource(get=channels.list_publishers)),
    path("initial-load/<str:domain>/<str:publisher>/start", resource(post=channels.start_initial_load)),
    path("initial-load/<str:domain>/<str:publisher>/finish", resource(post=channels.finish_initial_load)),
    path("channels/<str:domain>/<str:publisher>", resource(get=channels.read_channel)),
    path("channels/<str:domain>/<str:publisher>/ack", resource(post=channels.acknowledge_requests)),
    path("parked/<str:domain>", resource(get=channels.list_parked_requests)),
    path("parked/<str:domain>/<int:request_id>/retry", resource(post=channels.retry_request)),
    path("parked/<str:domain>/<int:request_id>/drop", resource(post=channels.drop_request)),
    path("quarantine/<str:domain>", resource(get=stewards.list_quarantine)),
    path("quarantine/<str:domain>/link", resource(post=stewards.link_case)),
    path("quarantine/<str:domain>/link-to-best", resource(post=stewards.link_cases_to_best)),
    path("quarantine/<str:domain>/create", resource(post=stewards.create_from_cases)),
    path("quarantine/<str:domain>/reject", resource(post=stewards.reject_cases)),
    path("golden/<str:domain>/<path:golden_id>/history", resource(get=stewards.list_golden_history)),
    path("golden/<str:domain>/<path:golden_id>/merge", resource(post=stewards.merge_golden_records)),
    path("golden/<str:domain>/<path:golden_id>/split", resource(post=stewards.split_golden_record)),
    path("golden/<str:domain>/<path:golden_id>/override", resource(post=stewards.override_values)),
    path("golden/<str:domain>/<path:golden_id>/end", resource(post=stewards.end_golden_record)),
    path("golden/<str:domain>/<path:golden_id>/lift", resource(post=stewards.lift_overrides)),
    # Last, because a mastered record's key may hold a slash.
    path("golden/<str:domain>/<path:golden_id>", resource(get=stewards.explain_golden_record)),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("v1/schema", schema, name="schema"),
    path("v1/docs", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("v1/<str:tenant>/<str:location>/", include(calls)),
    re_path("", unknown_address),
]
